"""Object stores, through PyArrow's file systems. Credentials come from the usual environment."""

import os
import re
import string
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from fastscore.core.errors import InputError

Location = str | os.PathLike[str]

STANDARD_INPUT = "-"
_SCHEMES = {"s3": "s3", "s3a": "s3", "s3n": "s3", "gs": "gs", "gcs": "gs", "hdfs": "hdfs", "viewfs": "viewfs"}
_SCHEMES |= {"abfs": "abfs", "abfss": "abfss", "az": "abfs", "azure": "abfs"}
# A store's path may hold any character, so only an option of PyArrow's or a signature can start a query.
_QUERY = re.compile(
    r"\?(?=(?:[^?/]*&)?(?:region|scheme|endpoint_override|allow_\w+|tls_\w+|retry_limit_seconds|project_id|enable_tls"
    r"|credential_kind|(?:tenant|client)_\w+|user|kerb_ticket|sv|sig|x-(?:amz|goog)-[\w-]+|awsaccesskeyid)=)",
    re.IGNORECASE,
)
_USER = re.compile(r"[^/]*@|[^/:]*:(?!\d+/)[^@]*@")  # A secret key may hold a slash.


class StoreUrl(NamedTuple):
    """The parts of a store's URL. The path is as it was written: nothing in it is an escape."""

    scheme: str
    user: str  # With its @, if there is one.
    host: str
    path: str  # With its first slash.
    query: str

    @classmethod
    def of(cls, url: str) -> "StoreUrl":
        """Split a URL."""
        scheme, _, rest = url.partition("://")
        rest, *query = _QUERY.split(rest, maxsplit=1)
        user = match.group() if (match := _USER.match(rest)) else ""
        host, slash, path = rest.removeprefix(user).partition("/")
        return cls(_SCHEMES.get(scheme, scheme), user, host, slash + path, "".join(query))


class S3Access(NamedTuple):
    """Where an S3 bucket is, and the keys that its URL gives. Other keys are for each library to find."""

    endpoint: str | None
    region: str | None
    access_key: str | None
    secret_key: str | None

    @classmethod
    def of(cls, url: StoreUrl) -> "S3Access":
        """Read the URL, and then the environment."""
        options = dict(parse_qsl(url.query))
        endpoint = options.get("endpoint_override") or _from_environment("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
        if endpoint and "://" not in endpoint:
            endpoint = f"{options.get('scheme', 'https')}://{endpoint}"
        region = options.get("region") or _from_environment("AWS_REGION", "AWS_DEFAULT_REGION")
        if endpoint and not region:
            region = "us-east-1"
        access_key, _, secret_key = url.user.removesuffix("@").partition(":")
        return cls(endpoint, region, unquote(access_key) or None, unquote(secret_key) or None)


def _from_environment(*names: str) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)


def is_url(location: object) -> bool:
    """Tell whether a location is somewhere else than this machine's disks."""
    return isinstance(location, str) and "://" in location and not location.startswith("file://")


def is_web(location: str) -> bool:
    """Tell whether a location is a web address, which can be downloaded and not listed."""
    return location.startswith(("http://", "https://"))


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
    scheme = url.partition("://")[0]
    if scheme in _SCHEMES:
        stored = StoreUrl.of(url)
        return f"{scheme}://{stored.host}{stored.path}"
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def connect(url: str) -> tuple[Any, str]:
    """Return the file system of a URL, and the path within it."""
    import pyarrow as pa
    from pyarrow import fs

    parts = StoreUrl.of(url)
    query = dict(parse_qsl(parts.query))
    if parts.scheme == "s3":
        access = S3Access.of(parts)
        if access.region:  # Without one, PyArrow asks Amazon where the bucket is.
            query["region"] = access.region
        if access.endpoint:
            query["scheme"], _, query["endpoint_override"] = access.endpoint.partition("://")
    user = quote(parts.user, safe=":@%")
    address = f"{parts.scheme}://{user}{escaped(parts.host)}{quote(parts.path.rstrip('/'))}?{urlencode(query)}"
    try:
        store, inside = fs.FileSystem.from_uri(address.removesuffix("?"))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, ImportError):
        raise InputError(
            f"{without_secrets(url)} is not a known store; use s3://, gs://, abfs:// or hdfs://."
        ) from None
    return store, inside.rstrip("/")
