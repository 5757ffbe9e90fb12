"""The options of `marginals` itself, and the marginals that follow from them."""

import math
import random
from dataclasses import dataclass
from functools import partial
from itertools import combinations

from fastscore.core.errors import InputError, quoted
from fastscore.core.settings import Section, option
from fastscore.core.validation import listed, names, repeated, whole_number

Marginal = tuple[int, ...]  # Its columns' places, rising.
MOST_WAYS = 3


@dataclass(frozen=True)
class MarginalsDesign(Section):
    """What `marginals` is told, beside how to read. All of it is optional."""

    map_keys: tuple[str, ...] = option((), str, "COLS", "The columns of a map segment, each of which gets a score.")
    way: tuple[int, ...] = option((1, 2), str, "N,…", "How many columns a marginal has: some of 1, 2 and 3.")
    columns: tuple[str, ...] = option((), str, "COLS", "Only these; by default all that both tables have.")
    categorical: tuple[str, ...] = option(
        (), str, "COLS", "Columns whose every value is a level, even if it is a number."
    )
    numeric: tuple[str, ...] = option(
        (), str, "COLS", "Columns to bin as numbers, however few those are.", is_recorded_at_default=False
    )
    limit: int = option(1000, int, "N", "Of more triples than this, draw so many.")
    seed: int = option(0, int, "N", "For that draw, and that of --nearest.")

    def __post_init__(self) -> None:
        self._store(
            map_keys=names(self.map_keys),
            columns=names(self.columns),
            categorical=names(self.categorical),
            numeric=names(self.numeric),
            way=tuple(sorted({whole_number("way", way, high=MOST_WAYS) for way in listed(self.way)})),
            limit=whole_number("limit", self.limit, high=10**6),
            seed=whole_number("seed", self.seed, low=0),
        )
        if not self.way:
            raise InputError("--way needs some of 1, 2 and 3.")

    def marginals(self, columns: int) -> list[Marginal]:
        """Return the marginals that `by_marginal` lists, where there are so many columns."""
        marginals: list[Marginal] = []
        for way in self.way:
            if way == MOST_WAYS and math.comb(columns, way) > self.limit:
                marginals += self._drawn_triples(columns)
            else:
                marginals += combinations(range(columns), way)
        return marginals

    def _drawn_triples(self, columns: int) -> list[Marginal]:
        draws = random.Random(self.seed)
        triples: set[Marginal] = set()
        while len(triples) < self.limit:
            triples.add(tuple(sorted(draws.sample(range(columns), MOST_WAYS))))
        return sorted(triples)


_later_option = partial(option, is_recorded_at_default=False)


@dataclass(frozen=True)
class DisclosureDesign(Section):
    """What `marginals` is to find out about single records and people."""

    holdout: object = option(
        None, str, "FILE", "Real records that the synthesizer never saw, as an honest baseline.", decides_figures=False
    )
    nearest: int | None = _later_option(None, int, "N", "Find the nearest true record of so many of the release's.")
    known: tuple[str, ...] = _later_option((), str, "COLS", "The columns that someone knows of a person.")
    secret: tuple[str, ...] = _later_option((), list[str], "COL", "A column that they want to learn. Repeatable.")
    user: str | None = _later_option(None, str, "COL", "The column that names the person of a record.")
    order: str | None = _later_option(None, str, "COL", "The column that puts a person's records in order.")

    def __post_init__(self) -> None:
        secrets = names(self.secret) if isinstance(self.secret, str) else names(repeated(self.secret))
        self._store(
            nearest=None if self.nearest is None else whole_number("nearest", self.nearest, high=10**9),
            known=tuple(dict.fromkeys(names(self.known))),
            secret=tuple(dict.fromkeys(secrets)),
            user=None if self.user is None else str(self.user).strip(),
            order=None if self.order is None else str(self.order).strip(),
        )
        if bool(self.known) != bool(self.secret):
            raise InputError("--known and --secret go together: name what someone knows, and what they want to learn.")
        if self.order is not None and self.user is None:
            raise InputError("--order needs --user, since it puts each person's records in order.")
        for name in self.secret:
            if name in self.known:
                raise InputError(f"{quoted(name)} is both --known and a --secret. Leave it out of one.")
