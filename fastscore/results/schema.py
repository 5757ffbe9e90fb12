"""The names in a result folder."""

from collections.abc import Sequence

from fastscore.core.measures import SEGMENT_ERRORS, TABLES

FORMAT_VERSION = 1
SUMMARY = "summary.json"
MANIFEST = "_parts.json"


def stored_names(keys: Sequence[tuple[str, str]], *, has_errors: bool) -> list[str]:
    """The name that each (role, name) is stored under: its own, unless a result column beside it has that."""
    taken = {column for table, columns in TABLES.items() if table != "by_size" for column in columns}
    taken -= set() if has_errors else set(SEGMENT_ERRORS)
    one_category = sum(role == "category" for role, _ in keys) == 1
    if one_category:
        taken.add("category")
    own = {name for _, name in keys}
    stored = []
    for role, name in keys:
        chosen = name
        while chosen in taken or (chosen != name and chosen in own) or (role == "by" and chosen in TABLES["by_size"]):
            chosen = f"key_{chosen}"
        stored.append("category" if role == "category" and one_category else chosen)
        taken.add(stored[-1])
    return stored
