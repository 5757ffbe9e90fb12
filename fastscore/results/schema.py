"""The names in a result folder."""

from collections.abc import Sequence

from fastscore.core.measures import SEGMENT_ERRORS, TABLES

FORMAT_VERSION = 1
SUMMARY = "summary.json"
MANIFEST = "_parts.json"


def stored_names(keys: Sequence[tuple[str, str]], *, has_errors: bool) -> list[str]:
    """Choose the name that each (role, name) of `score` is stored under: itself, unless a column beside it has that."""
    taken = {column for table, columns in TABLES.items() if table != "by_size" for column in columns}
    if not has_errors:
        taken -= set(SEGMENT_ERRORS)
    has_one_category = sum(role == "category" for role, _ in keys) == 1
    if has_one_category:
        taken.add("category")
    given = {name for _, name in keys}
    stored = []
    for role, name in keys:
        unavailable = taken | (given - {name})
        if role == "by":  # No other key stands in by_size.
            unavailable |= set(TABLES["by_size"])
        chosen = name
        while chosen in unavailable:
            chosen = f"key_{chosen}"
        stored.append("category" if role == "category" and has_one_category else chosen)
        taken.add(stored[-1])
    return stored
