"""`privatize`: from a truth to a simulated release."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, TypedDict, Unpack

import numpy as np
import polars as pl

from fastscore.core.config import with_config
from fastscore.core.errors import InputError, io_failure, quoted
from fastscore.core.keywords import PrivatizeKeywords, TableLike
from fastscore.core.settings import Columns, Reading, Resources, Settings, keywords
from fastscore.core.status import Status
from fastscore.core.stores import Location
from fastscore.core.validation import reject_unknown
from fastscore.kernels.jit import Floats, Words
from fastscore.mechanisms.common import branch
from fastscore.runtime.factorizing import row_hashes
from fastscore.runtime.frames import take
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.studies.choices import PER_CELL, Privacy
from fastscore.studies.domain import Block, Domain
from fastscore.studies.table_file import TableFile

TRUTH_KEYWORDS = [name for name in keywords(Columns, Reading, Resources) if name not in ("by", "release_columns")]
KEYWORDS = [*TRUTH_KEYWORDS, *keywords(Privacy), "out", "overwrite", "config", "quiet", "json"]
EPSILON = "epsilon"


class Privatized(TypedDict):
    """What `privatize` wrote."""

    out: str
    lines: int
    mechanism: str
    epsilon: list[float]
    warnings: list[str]


class CellNoise:
    """Noise that follows from the seed and each cell's key, so that no batch or thread changes or shares it."""

    def __init__(self, seed: np.random.SeedSequence, rows: Words, categories: Words) -> None:
        self._draws, self._rows, self._categories = np.random.default_rng(seed), rows, categories

    def laplace(self, loc: float, scale: Any, size: Any) -> Floats:
        """A value for each cell. Each call gives new ones."""
        for_rows, for_categories = self._draws.integers(2**64, size=2, dtype=np.uint64)
        words = _mixed(_mixed(self._rows + for_rows)[:, None] + _mixed(self._categories + for_categories))
        uniform = ((words >> np.uint64(12)) + 0.5) / 2.0**52
        return np.asarray(loc + scale * np.log(uniform) * (1.0 - 2.0 * (words & np.uint64(1)))).reshape(size)


def _mixed(words: Words) -> Words:
    """The finaliser of SplitMix64."""
    words = (words ^ words >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ words >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return words ^ words >> np.uint64(31)


def privatize(truth: TableLike, out: Location, **options: Unpack[PrivatizeKeywords]) -> Privatized:
    """Write a simulated release of a truth to a Parquet or CSV file. It is not fit to publish.

    The keywords are the flags of `fastscore privatize`. Returns what was written, with its warnings.

    >>> privatize("data/truth.csv", "noisy.csv", map_keys="dest", time_keys="month", epsilon=[0.5, 4])["lines"]
    2520
    """
    return run(truth, {**options, "out": out}, Status())


def run(truth: TableLike, options: Mapping[str, object], status: Status) -> Privatized:
    """`privatize`, with a status that another thread can watch."""
    reject_unknown(options, KEYWORDS)
    options = with_config(options, KEYWORDS)
    privacy = Privacy.pick(options)
    settings = Settings.from_options({name: options.get(name) for name in TRUTH_KEYWORDS})
    if len(privacy.mechanism) > 1:
        raise InputError("privatize takes one --mechanism. To compare several, use sweep.")
    out = TableFile(options, "out", {"truth": truth})
    try:
        with Workspace(settings.resources) as workspace, Pool(settings.resources.threads) as pool:
            domain = Domain(truth, settings, workspace, pool, status)
            status.begin("Adding noise")
            lines = out.write(_releases(domain, privacy, pool, status))
    except OSError as error:
        raise io_failure(error) from error
    return {
        "out": str(out.path),
        "lines": lines,
        "mechanism": str(privacy.mechanism[0]),
        "epsilon": list(privacy.epsilon),
        "warnings": [*privacy.warnings(), *domain.table.warnings],
    }


def _releases(domain: Domain, privacy: Privacy, pool: Pool, status: Status) -> Iterator[pl.DataFrame]:
    (mechanism,), seed = privacy.mechanism, branch(privacy.seed)
    # What a seed gives is released behaviour, and it follows from a category's parts as this one text.
    labels = row_hashes(domain.labels.select(pl.concat_str(pl.all().fill_null(""), separator="\x1f")))

    def per_cell(epsilon: float, make: Callable[[], Block]) -> pl.DataFrame:
        keys, counts = make()
        noise = CellNoise(branch(seed, mechanism.name, epsilon, privacy.sensitivity), row_hashes(keys), labels)
        return _as_table(Block(keys, privacy.release(counts, mechanism, epsilon, noise)), epsilon, domain, privacy)

    if mechanism.name in PER_CELL:
        for done, epsilon in enumerate(privacy.epsilon):
            for frame in pool.stream(partial(per_cell, epsilon, make) for make in domain.blocks()):
                status.done = (done + domain.exchange.handed_out) / len(privacy.epsilon)
                yield frame
        return
    (keys, counts), shape = domain.whole(mechanism.name, 100)
    for done, epsilon in enumerate(privacy.epsilon, 1):
        release = privacy.release(counts.reshape(shape), mechanism, epsilon, seed).reshape(counts.shape)
        status.done = done / len(privacy.epsilon)
        yield _as_table(Block(keys, release), epsilon, domain, privacy)


def _as_table(release: Block, epsilon: float, domain: Domain, privacy: Privacy) -> pl.DataFrame:
    """Wide for a wide truth, and otherwise long, under the truth's own names."""
    layout, (rows, categories) = domain.table.layout, release.counts.shape
    is_whole = privacy.round or privacy.mechanism[0].name == "geometric"
    counts = release.counts.astype(np.int64) if is_whole else release.counts
    if layout.kind == "wide":
        names, columns = layout.counts, [*release.keys, *map(pl.Series, np.ascontiguousarray(counts.T))]
    else:
        row, category = np.divmod(np.arange(rows * categories), categories)
        names = [*layout.category, *(layout.counts or ["count"])]
        columns = [*take(release.keys, row), *take(domain.categories, category), pl.Series(counts.ravel())]
    names = [*layout.map, *layout.time, *names]
    if len(privacy.epsilon) > 1:
        names, columns = [EPSILON, *names], [pl.Series(np.full(len(columns[0]), epsilon)), *columns]
    if clash := next((name for name in (EPSILON, "count") if names.count(name) > 1), None):
        raise InputError(f"The release needs a column {quoted(clash)}, and the truth has one. Rename it.")
    return pl.DataFrame(dict(zip(names, columns, strict=True)))
