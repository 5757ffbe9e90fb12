"""Booleans and months, which two tables may each write in a way of their own."""

from collections.abc import Collection, Sequence

from fastscore.tables.columns.dates import MONTH_NAMES

Way = tuple[str, ...]  # The words for some meanings, in the order of those meanings.

_FULL_MONTHS = tuple(MONTH_NAMES.split())
_BOOLEANS: list[Way] = [("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"), ("1", "0")]
_MONTHS: list[Way] = [
    _FULL_MONTHS,
    tuple(name[:3] for name in _FULL_MONTHS),
    tuple(f"{name[:3]}." for name in _FULL_MONTHS),
    tuple("sept" if name == "september" else name[:3] for name in _FULL_MONTHS),
    tuple(str(number) for number in range(1, 13)),
    tuple(f"{number:02}" for number in range(1, 13)),
]
FAMILIES = (_BOOLEANS, _MONTHS)
NUMBER_OF_WORD = {
    word: str(int(number)) for ways in FAMILIES for way in ways for word, number in zip(way, ways[-1], strict=True)
}
MOST_WORDS = len(_FULL_MONTHS)  # In one way.


def ways_of(values: Collection[str], family: Sequence[Way]) -> list[Way]:
    """The ways of a family, in lower, title and upper case, that have a word for each of some values."""
    cased = dict.fromkeys(tuple(map(case, way)) for way in family for case in (str.lower, str.title, str.upper))
    return [way for way in cased if set(values) <= set(way)]


def could_need_synonyms(tables: Sequence[Collection[str]], others: Sequence[Collection[str]]) -> bool:
    """Whether columns that have at least these values could turn out to be written in different ways."""
    for family in FAMILIES:
        if all(ways_of(values, family) for values in tables):
            ways = {way for values in (*tables, *others) for way in ways_of(values, family)}
            if len(ways) > 1 and not all(way[0].isdigit() for way in ways):
                return True
    return False


def find_synonyms(tables: Sequence[Collection[str]], others: Sequence[Collection[str]]) -> dict[str, str]:
    """Every word in lower case, with the first table's word for it, if the columns are written in different ways.

    Each of the `tables` has to keep to one way. Of the `others`, such as a lookup's column, only those that do count.
    """
    for family in FAMILIES:
        if not all(values and ways_of(values, family) for values in tables):
            continue
        columns = [values for values in (*tables, *others) if values and ways_of(values, family)]
        has_words = any(not value.isdigit() for values in columns for value in values)
        if has_words and not ways_of({value for values in columns for value in values}, family):
            first_way = ways_of(columns[0], family)[0]
            return {word: meant for way in family for word, meant in zip(way, first_way, strict=True)}
    return {}
