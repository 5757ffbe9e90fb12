"""Booleans and months, which two tables may each write in a way of their own.

A *family* is a set of meanings, such as the months. A *way* has one word for each of them, as `jan` to `dec` has.
"""

from collections.abc import Collection, Sequence

from fastscore.tables.columns.dates import MONTH_NAMES

Way = tuple[str, ...]  # The words for a family's meanings, in the order of those meanings.

# The last way of each family is in digits.
_BOOLEANS: list[Way] = [("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"), ("1", "0")]
_MONTHS: list[Way] = [
    MONTH_NAMES,
    tuple(name[:3] for name in MONTH_NAMES),
    tuple(f"{name[:3]}." for name in MONTH_NAMES),
    tuple("sept" if name == "september" else name[:3] for name in MONTH_NAMES),
    tuple(str(number) for number in range(1, 13)),
    tuple(f"{number:02}" for number in range(1, 13)),
]
FAMILIES = (_BOOLEANS, _MONTHS)
MOST_WORDS = len(MONTH_NAMES)  # No way has more words than this.


def _number_each_word() -> dict[str, str]:
    number_of_word = {}
    for family in FAMILIES:
        in_digits = family[-1]
        for way in family:
            for word, digits in zip(way, in_digits, strict=True):
                number_of_word[word] = str(int(digits))
    return number_of_word


NUMBER_OF_WORD = _number_each_word()  # Such as "1" for "yes", and "2" for "feb".


def ways_of(values: Collection[str], family: Sequence[Way]) -> list[Way]:
    """Return the ways of a family, in lower, title and upper case, that have a word for each of the values."""
    cases = (str.lower, str.title, str.upper)
    cased_ways = dict.fromkeys(tuple(map(case, way)) for way in family for case in cases)
    return [way for way in cased_ways if set(values) <= set(way)]


def could_need_synonyms(tables: Sequence[Collection[str]], others: Sequence[Collection[str]]) -> bool:
    """Tell whether columns that have at least these values could turn out to be written in different ways.

    The arguments are those of `find_synonyms`, but may lack the values of later lines.
    """
    for family in FAMILIES:
        if not all(ways_of(values, family) for values in tables):
            continue
        possible_ways: set[Way] = set()
        for values in (*tables, *others):
            possible_ways.update(ways_of(values, family))
        if len(possible_ways) > 1 and not all(way[0].isdigit() for way in possible_ways):
            return True
    return False


def find_synonyms(tables: Sequence[Collection[str]], others: Sequence[Collection[str]]) -> dict[str, str]:
    """Map every word in lower case to the first table's word for it, if the columns are written in different ways.

    Each argument has the values of one column for each source. Each of the `tables` has to keep to one way. Of the
    `others`, such as a lookup's column, only those that do count.
    """
    for family in FAMILIES:
        if not all(_keeps_to_one_way(values, family) for values in tables):
            continue
        columns = [values for values in (*tables, *others) if _keeps_to_one_way(values, family)]
        all_values = set[str]().union(*columns)
        has_words = any(not value.isdigit() for value in all_values)
        if has_words and not ways_of(all_values, family):
            first_way = ways_of(columns[0], family)[0]
            return {word: meant for way in family for word, meant in zip(way, first_way, strict=True)}
    return {}


def _keeps_to_one_way(values: Collection[str], family: Sequence[Way]) -> bool:
    return bool(values and ways_of(values, family))
