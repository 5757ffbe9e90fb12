"""Why keys that look alike did not meet."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from fastscore.core.errors import quoted
from fastscore.core.notices import Notice

_LOOSER: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "Leading zeros look like the cause: one side has lost them. Write the column as text": (
        lambda text: text.str.strip_chars_start("0")
    ),
    "Upper and lower case look like the cause. Spell it one way": lambda text: text.str.to_lowercase(),
    "Accents, spaces or punctuation look like the cause. Spell it one way": (
        lambda text: text.str.to_lowercase().str.normalize("NFKD").str.replace_all(r"\pM|[\W_]", "")
    ),
    "They look like dates of different precision. Cut them with --time-unit": (
        lambda text: text.str.replace(r"^(\d{4}-\d\d)-\d\d( .*)?$", "${1}")
    ),
}


class NearMiss(NamedTuple):
    """A key of each side that would meet but for a cause."""

    column: str
    truth: str
    release: str
    cause: str

    def as_warning(self, name: str) -> Notice:
        """Given what the user calls the column."""
        examples = f"the truth has {quoted(self.truth)} and the release {quoted(self.release)}"
        return Notice("keys-nearly-meet", f"Some keys fail to meet in column {quoted(name)}: {examples}. {self.cause}.")


def near_miss(truth: pl.DataFrame, release: pl.DataFrame, *, of_dates: bool = True) -> NearMiss | None:
    """From some keys that only the truth has, and some that only the release has."""
    if all(dtype.is_integer() for dtype in (*truth.dtypes, *release.dtypes)):
        return None
    names, places = truth.columns, [str(at) for at in range(truth.width)]
    sides = [
        pl.DataFrame(dict(zip(places, own, strict=True))).cast(pl.String).fill_null("") for own in (truth, release)
    ]
    for cause, loosen in list(_LOOSER.items())[: None if of_dates else -1]:
        # Without their points and signs, unrelated numbers would be alike.
        keys = [
            pl.when(pl.col(at).str.contains(r"^-?\d+\.\d+$|^-\d+$")).then(at).otherwise(loosen(pl.col(at)))
            for at in places
        ]
        ours, theirs = (
            own.with_columns(loose=pl.struct(keys)).sort(places).unique("loose", keep="first") for own in sides
        )
        for line in ours.join(theirs, on="loose").sort(places).head(1).iter_rows(named=True):
            at = next((at for at in places if line[at] != line[f"{at}_right"]), places[0])
            return NearMiss(names[int(at)], line[at], line[f"{at}_right"], cause)
    return None
