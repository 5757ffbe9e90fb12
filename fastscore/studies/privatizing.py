"""`privatize`, which writes a simulated release of a truth."""

from collections.abc import Iterator, Mapping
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
from fastscore.studies.capping import Cap, Contributions, without_user
from fastscore.studies.cell_noise import CellNoise, above_threshold
from fastscore.studies.choices import PRIVACY_KEYWORDS, Privacy, refuse_comparing
from fastscore.studies.display import as_privatized
from fastscore.studies.domain import Block, BlockMaker, Domain
from fastscore.studies.mechanism import PER_CELL, WHOLE, Budget
from fastscore.studies.table_file import TableFile

TRUTH_KEYWORDS = [
    name for name in keywords(Columns, Reading, Resources) if name not in ("by", "release_columns", "release_query")
]
KEYWORDS = [*TRUTH_KEYWORDS, *PRIVACY_KEYWORDS, "user", "out", "overwrite", "config", "quiet", "json"]
EPSILON = "epsilon"  # The column that tells the releases apart, if there are several.
BYTES_PER_CELL = 100  # What a domain is taken to need, if it has to be held whole.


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
    return as_privatized(run(truth, {**options, "out": out}, Status()))


def run(truth: TableLike, options: Mapping[str, object], status: Status) -> Privatized:
    """Do the work of `privatize`, with a status that another thread can watch."""
    reject_unknown(options, KEYWORDS)
    options = with_config(options, KEYWORDS)
    privacy = Privacy.pick(options)
    settings = Settings.from_options({name: options.get(name) for name in TRUTH_KEYWORDS})
    if len(privacy.mechanism) > 1:
        raise InputError("privatize takes one --mechanism. To compare several, use sweep.")
    if privacy.is_range:
        raise InputError("privatize takes budgets that are listed. To search, use sweep.")
    refuse_comparing(options)
    (mechanism,) = privacy.mechanism
    user = user_of(options)
    memory = given_memory(options, settings)
    settings = without_user(settings, user)
    out = TableFile(options, "out", {"truth": truth})
    try:
        with Workspace(settings.resources) as workspace, Pool(settings.resources.threads) as pool:
            domain = Domain(truth, settings, workspace, pool, status)
            status.begin("Adding noise")
            whole = None  # Noise that is added cell by cell streams, unless there is a cap.
            dropped_share = 0.0
            if user is not None or not mechanism.is_one_of(PER_CELL):
                whole = domain.whole(mechanism.name, BYTES_PER_CELL, memory, is_dense=not is_sparse(privacy))
                if user is not None:
                    cap = Cap.of(mechanism, privacy.budgets[0])
                    contributions = Contributions(domain, whole, user, settings.resources.piece_bytes, memory)
                    whole = whole._replace(values=contributions.capped(cap, branch(privacy.seed, "cap")))
                    dropped_share = contributions.dropped_share(cap)
            lines = out.write(_Releaser(domain, privacy).frames(whole, pool, status))
    except OSError as error:
        raise io_failure(error) from error
    return {
        "out": str(out.path),
        "lines": lines,
        "mechanism": str(mechanism),
        "epsilon": [budget.epsilon for budget in privacy.budgets],
        "equivalents": privacy.equivalents(),
        "dropped_share": dropped_share,
        "warnings": [*privacy.warnings(), *domain.warnings],
    }


def user_of(options: Mapping[str, object]) -> str | None:
    """Return the name of the column of persons, if there is one."""
    return None if options.get("user") is None else str(options["user"])


def given_memory(options: Mapping[str, object], settings: Settings) -> int | None:
    """Return the bytes in which a domain that has to be held must fit, or None if the user has not said."""
    return None if options.get("memory") is None else settings.resources.memory


def is_sparse(privacy: Privacy) -> bool:
    """Say whether every release can be drawn without making the empty cells."""
    if not privacy.release_threshold:
        return False
    return all(mechanism.distribution(privacy.budgets[0]) for mechanism in privacy.mechanism)


def category_hashes(domain: Domain) -> Words:
    """Hash each category, with its parts joined into one text.

    The noise that a seed gives follows from these hashes, and is released behaviour, so they must not change.
    """
    return row_hashes(domain.labels.select(pl.concat_str(pl.all().fill_null(""), separator="\x1f")))


class _Releaser:
    """What turns the blocks of a domain into the lines of a release, with one mechanism."""

    def __init__(self, domain: Domain, privacy: Privacy) -> None:
        self._domain = domain
        self._privacy = privacy
        (self._mechanism,) = privacy.mechanism
        self._budgets = privacy.budgets
        self._seed = branch(privacy.seed)
        self._category_hashes = category_hashes(domain)
        self._skips_empty_cells = is_sparse(privacy) and not domain.table.is_wide

    def frames(self, whole: Block | None, pool: Pool, status: Status) -> Iterator[pl.DataFrame]:
        """Yield the release at each budget in turn: block by block or, if the `whole` domain is given, at once."""
        for budgets_done, budget in enumerate(self._budgets):
            makers = [lambda: whole] if whole else self._domain.blocks(are_dense=not self._skips_empty_cells)
            tasks = (partial(self._release_block, make_block, budget) for make_block in makers)
            for frame in pool.stream(tasks, ahead=pool.threads):
                status.done = (budgets_done + self._domain.exchange.handed_out) / len(self._budgets)
                yield frame

    def _release_block(self, make_block: BlockMaker, budget: Budget) -> pl.DataFrame:
        block = make_block()
        places, counts = self._released_cells(block, budget)
        return self._as_table(block.keys, places, counts, budget)

    def _released_cells(self, block: Block, budget: Budget) -> tuple[Ints, Floats]:
        """Return the places and the noisy counts of the cells that the release lists."""
        privacy, mechanism = self._privacy, self._mechanism
        cell_seed = branch(self._seed, mechanism.name, budget.epsilon, budget.sensitivity)
        if self._skips_empty_cells:
            hashes = (row_hashes(block.keys), self._category_hashes)
            return above_threshold(block, hashes, privacy, mechanism, budget, cell_seed)
        if mechanism.is_one_of(PER_CELL):
            noise = CellNoise(cell_seed, row_hashes(block.keys)[:, None], self._category_hashes)
            counts = privacy.release(block.counts, mechanism, budget, noise)
        else:
            counts = privacy.release(block.counts.reshape(self._domain.shape(block)), mechanism, budget, self._seed)
        if privacy.release_threshold and not self._domain.table.is_wide:
            places = np.flatnonzero(counts)
        else:
            places = np.arange(counts.size)
        return places, counts.ravel()[places]

    def _as_table(self, keys: pl.DataFrame, places: Ints, values: Floats, budget: Budget) -> pl.DataFrame:
        """Lay some cells out under the truth's own names: wide for a wide truth, and otherwise long."""
        layout = self._domain.table.layout
        is_whole = self._privacy.round or self._mechanism.is_one_of(WHOLE)
        counts = values.astype(np.int64) if is_whole else values
        names = [*layout.map, *layout.time]
        if layout.kind == "wide":
            names += layout.counts
            by_category = np.ascontiguousarray(counts.reshape(keys.height, -1).T)
            columns = [*keys, *map(pl.Series, by_category)]
        else:
            names += layout.category
            names += layout.counts or ["count"]
            columns = self._domain.as_long(keys, places, counts).get_columns()
        if len(self._budgets) > 1:
            names.insert(0, EPSILON)
            columns.insert(0, pl.Series(np.full(len(columns[0]), budget.epsilon)))
        for added in (EPSILON, "count"):
            if names.count(added) > 1:
                raise InputError(f"The release needs a column {quoted(added)}, and the truth has one. Rename it.")
        return pl.DataFrame(dict(zip(names, columns, strict=True)))
