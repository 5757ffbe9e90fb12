"""The keys by which the lines of two results meet."""

from typing import Generic, NamedTuple, TypeVar

from fastscore.core.errors import InputError, first_few
from fastscore.results.kinds import Figures
from fastscore.results.summary import StoredKey
from fastscore.tables.source import fold

Value = TypeVar("Value")


class Pair(NamedTuple, Generic[Value]):
    """Something of the earlier result, and the same of the later one."""

    a: Value
    b: Value


class SharedKey(NamedTuple):
    """A key that both results have."""

    role: str
    name: str
    stored_names: Pair[str]


def shared_keys(summaries: Pair[Figures], role: str) -> list[SharedKey]:
    """Match the keys of one role by name, in any order. Results whose keys differ are refused."""
    a, b = (_keys_of(summary, role) for summary in summaries)
    a_sorted, b_sorted = (sorted(keys, key=lambda key: (fold(key["name"]), key["name"])) for keys in (a, b))
    if [fold(key["name"]) for key in a_sorted] != [fold(key["name"]) for key in b_sorted]:
        in_a, in_b = (first_few([key["name"] for key in keys]) or "not set" for keys in (a, b))
        raise InputError(
            f"The results cannot be compared: --{role} is {in_a} in A and {in_b} in B. Score both with the same keys."
        )
    return [_shared(key, b_sorted[a_sorted.index(key)]) for key in a]


def shared_categories(summaries: Pair[Figures]) -> list[SharedKey]:
    """Match the categories' keys, if they can be. A single one meets under any name, as a wide table gives it none."""
    a, b = (_keys_of(summary, "category") for summary in summaries)
    if len(a) == len(b) == 1:
        return [_shared(a[0], b[0])]
    try:
        return shared_keys(summaries, "category")
    except InputError:
        return []


def _keys_of(summary: Figures, role: str) -> list[StoredKey]:
    return [key for key in summary["keys"] if key["role"] == role]


def _shared(in_a: StoredKey, in_b: StoredKey) -> SharedKey:
    return SharedKey(in_a["role"], in_a["name"], Pair(in_a["stored_name"], in_b["stored_name"]))
