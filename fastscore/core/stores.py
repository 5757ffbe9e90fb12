"""Object stores, through PyArrow's file systems. Credentials come from the usual environment."""

import os
import string
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from fastscore.core.errors import InputError

Location = str | os.PathLike[str]


def is_url(location: object) -> bool:
    """Tell whether a location is somewhere else than this machine's disks."""
    return isinstance(location, str) and "://" in location and not location.startswith("file://")


def local_path(location: Location) -> str:
    """Return a path with ~ expanded and without file://."""
    path = os.fspath(location)
    if path.startswith("file://"):
        path = unquote(path.removeprefix("file://localhost").removeprefix("file://"))
    return os.path.expanduser(path)


def escaped(url: str) -> str:
    """Escape a URL that was typed with spaces or accents, so that it can be sent."""
    return quote(url, safe=string.punctuation)


def without_secrets(url: str) -> str:
    """Return a URL as messages may show it, with no password and no signed query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def connect(url: str) -> tuple[Any, str]:
    """Return the file system of a URL, and the path within it."""
    import pyarrow as pa
    from pyarrow import fs

    scheme, _, path = url.partition("://")
    if scheme in ("s3", "s3a") and "@" not in path.partition("/")[0]:
        endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
        if endpoint or region:  # Given neither, PyArrow asks Amazon where the bucket is.
            return fs.S3FileSystem(endpoint_override=endpoint, region=region or "us-east-1"), path.rstrip("/")
    scheme = {"s3a": "s3", "az": "abfs", "azure": "abfs"}.get(scheme, scheme)
    try:
        store, inside = fs.FileSystem.from_uri(escaped(f"{scheme}://{path}"))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, ImportError):
        raise InputError(
            f"{without_secrets(url)} is not a known store; use s3://, gs://, abfs:// or hdfs://."
        ) from None
    return store, inside.rstrip("/")
