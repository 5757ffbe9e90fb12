"""A note beside each result folder: which job wrote it, and from what."""

import json
import os
from contextlib import suppress
from pathlib import Path

from fastscore.batch.fingerprints import Fingerprint
from fastscore.batch.jobs import Job
from fastscore.core import stores
from fastscore.core.errors import FastscoreError, InputError
from fastscore.core.settings import Resources, keywords
from fastscore.core.version import VERSION
from fastscore.results.documents import digest, write_whole
from fastscore.results.loading import load
from fastscore.results.result import Result

# A holdout counts by its content, as the two sides do.
_CHANGE_NO_FILE = ("holdout", "overwrite", "engine", "spark_master", *keywords(Resources), "quiet", "json")


class Receipt:
    """One job's note. For a result on an object store, it is kept in `local_folder`."""

    def __init__(self, job: Job, local_folder: Path) -> None:
        self._job = job
        out = local_folder / digest(job.out) if stores.is_url(job.out) else Path(job.out).resolve()
        self._path = out.parent / f".fastscore-job-{digest(out.name)[:16]}.json"

    def _read(self) -> dict[str, object]:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._path.read_bytes()))
        return {}

    def _write(self, **fields: str) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(self._path, json.dumps({"name": self._job.name, **fields}).encode())

    def _request(self, inputs: Fingerprint) -> str:
        options = {name: value for name, value in self._job.options.items() if name not in _CHANGE_NO_FILE}
        return digest([VERSION, options, inputs.content])

    def unchanged_result(self, inputs: Fingerprint) -> Result | None:
        """Return the earlier result, if it is whole, and scoring would only make it again."""
        noted = self._read()
        if noted.get("request") == self._request(inputs):
            with suppress(FastscoreError, OSError):
                result = load(self._job.out)
                if digest(result.summary) == noted.get("summary"):
                    return result
        return None

    def claim(self) -> bool:
        """Tell whether the folder is the job's to replace. A free one is claimed at once, in case the run is killed."""
        out = self._job.out
        try:
            is_free = not os.path.exists(out) or (os.path.isdir(out) and not os.listdir(out))
            if is_free and not stores.is_url(out):
                self._write()
        except (PermissionError, FileExistsError, NotADirectoryError) as error:
            raise InputError(f"The result folder {out} cannot be made: {error.strerror}.") from None
        return self._job.has_own_folder or self._read().get("name") == self._job.name

    def sign(self, result: Result, inputs: Fingerprint | None) -> None:
        """Note a new result. Without a fingerprint, it is never reused."""
        self._write(request=self._request(inputs) if inputs else "", summary=digest(result.summary))
