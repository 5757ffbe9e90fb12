"""`privatize`: from a truth to a simulated release."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TypedDict, Unpack

import numpy as np
import polars as pl

from fastscore.core.config import with_config
from fastscore.core.errors import InputError, io_failure, quoted
from fastscore.core.keywords import PrivatizeKeywords, TableLike
from fastscore.core.settings import Columns, Reading, Resources, Settings, keywords
from fastscore.core.status import Status
from fastscore.core.stores import Location
from fastscore.core.validation import reject_unknown
from fastscore.kernels.jit import Floats, Ints, Words
from fastscore.mechanisms.common import branch
from fastscore.runtime.factorizing import row_hashes
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.studies.capping import Contributions, without_user
from fastscore.studies.cell_noise import CellNoise, above_threshold
from fastscore.studies.choices import PRIVACY_KEYWORDS, Privacy
from fastscore.studies.domain import Block, Domain
from fastscore.studies.mechanism import PER_CELL, WHOLE, Budget
from fastscore.studies.table_file import TableFile

TRUTH_KEYWORDS = [name for name in keywords(Columns, Reading, Resources) if name not in ("by", "release_columns")]
KEYWORDS = [*TRUTH_KEYWORDS, *PRIVACY_KEYWORDS, "user", "out", "overwrite", "config", "quiet", "json"]
EPSILON = "epsilon"


class Privatized(TypedDict):
    """What `privatize` wrote."""

    out: str
    lines: int
    mechanism: str
    epsilon: list[float]
    equivalents: list[dict[str, float]]  # Each ρ as an ε at a δ.
    dropped_share: float  # Of the records, by the cap on each person's.
    warnings: list[str]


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
    if privacy.is_range or privacy.varied:
        raise InputError(
            "privatize takes one --sensitivity, and budgets that are listed. To search or compare, use sweep."
        )
    user, memory = user_of(options), given_memory(options, settings)
    settings, (mechanism,) = without_user(settings, user), privacy.mechanism
    out = TableFile(options, "out", {"truth": truth})
    try:
        with Workspace(settings.resources) as workspace, Pool(settings.resources.threads) as pool:
            domain = Domain(truth, settings, workspace, pool, status)
            status.begin("Adding noise")
            whole, dropped = None, 0.0
            if user is not None or not mechanism.is_one_of(PER_CELL):
                whole = domain.whole(mechanism.name, 100, memory, is_dense=not is_sparse(privacy))
            if whole and user is not None:
                persons, (cap,) = (
                    Contributions(domain, whole, user, settings.resources.piece_bytes, memory),
                    privacy.sensitivity,
                )
                whole, dropped = (
                    whole._replace(values=persons.capped(cap, branch(privacy.seed, "cap"))),
                    persons.dropped_share(cap),
                )
            lines = out.write(_releases(domain, whole, privacy, pool, status))
    except OSError as error:
        raise io_failure(error) from error
    return {
        "out": str(out.path),
        "lines": lines,
        "mechanism": str(privacy.mechanism[0]),
        "epsilon": [budget.epsilon for budget in privacy.budgets],
        "equivalents": privacy.equivalents(),
        "dropped_share": dropped,
        "warnings": [*privacy.warnings(), *domain.warnings],
    }


def user_of(options: Mapping[str, object]) -> str | None:
    """The column of persons, if there is one."""
    return None if options.get("user") is None else str(options["user"])


def given_memory(options: Mapping[str, object], settings: Settings) -> int | None:
    """What a domain that has to be held must fit in, if the user has said."""
    return None if options.get("memory") is None else settings.resources.memory


def is_sparse(privacy: Privacy) -> bool:
    """Whether no release needs the empty cells to be made."""
    return bool(privacy.release_threshold) and all(own.distribution(privacy.budgets[0]) for own in privacy.mechanism)


def category_hashes(domain: Domain) -> Words:
    """What a seed gives is released behaviour, and it follows from a category's parts as this one text."""
    return row_hashes(domain.labels.select(pl.concat_str(pl.all().fill_null(""), separator="\x1f")))


def _releases(
    domain: Domain, whole: Block | None, privacy: Privacy, pool: Pool, status: Status
) -> Iterator[pl.DataFrame]:
    (mechanism,), seed, labels = privacy.mechanism, branch(privacy.seed), category_hashes(domain)
    skips_empty = is_sparse(privacy) and not domain.table.is_wide

    def release(budget: Budget, make: Callable[[], Block]) -> pl.DataFrame:
        block, own = make(), branch(seed, mechanism.name, budget.epsilon, budget.sensitivity)
        if skips_empty:
            cells = above_threshold(block, (row_hashes(block.keys), labels), privacy, mechanism, budget, own)
            return _as_table(block.keys, *cells, budget, domain, privacy)
        if mechanism.is_one_of(PER_CELL):
            counts = privacy.release(
                block.counts, mechanism, budget, CellNoise(own, row_hashes(block.keys)[:, None], labels)
            )
        else:
            counts = privacy.release(block.counts.reshape(domain.shape(block)), mechanism, budget, seed)
        places = (
            np.flatnonzero(counts) if privacy.release_threshold and not domain.table.is_wide else np.arange(counts.size)
        )
        return _as_table(block.keys, places, counts.ravel()[places], budget, domain, privacy)

    for done, budget in enumerate(privacy.budgets):
        makers = [whole._replace] if whole else domain.blocks(are_dense=not skips_empty)
        for frame in pool.stream(partial(release, budget, make) for make in makers):
            status.done = (done + domain.exchange.handed_out) / len(privacy.budgets)
            yield frame


def _as_table(
    keys: pl.DataFrame, places: Ints, values: Floats, budget: Budget, domain: Domain, privacy: Privacy
) -> pl.DataFrame:
    """Wide for a wide truth, and otherwise long, under the truth's own names."""
    layout, is_whole = domain.table.layout, privacy.round or privacy.mechanism[0].is_one_of(WHOLE)
    counts = values.astype(np.int64) if is_whole else values
    if layout.kind == "wide":
        names, columns = (
            layout.counts,
            [*keys, *map(pl.Series, np.ascontiguousarray(counts.reshape(keys.height, -1).T))],
        )
    else:
        names, columns = (
            [*layout.category, *(layout.counts or ["count"])],
            domain.as_long(keys, places, counts).get_columns(),
        )
    names = [*layout.map, *layout.time, *names]
    if len(privacy.budgets) > 1:
        names, columns = [EPSILON, *names], [pl.Series(np.full(len(columns[0]), budget.epsilon)), *columns]
    if clash := next((name for name in (EPSILON, "count") if names.count(name) > 1), None):
        raise InputError(f"The release needs a column {quoted(clash)}, and the truth has one. Rename it.")
    return pl.DataFrame(dict(zip(names, columns, strict=True)))
