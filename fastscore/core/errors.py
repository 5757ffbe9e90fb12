"""The errors that fastscore raises, and wording that its messages share."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence

GATE_FAILED, BAD_INPUT, FAILURE, INTERRUPTED = 1, 2, 3, 130  # Exit statuses.
_PASSWORD_IN_URL = re.compile(r":(?!/)\S+@|(?<=://)([^\s:/]*):\S+@")  # A scheme may be missing.
_PASSWORD_AS_SETTING = re.compile(r"""((?:password|pwd)\s*=\s*)(?:'[^']*'|"[^"]*"|\S+)""", re.IGNORECASE)


def without_passwords(text: str) -> str:
    """Remove the password of any address in a text. An address may have been given in any place by mistake."""
    return _PASSWORD_AS_SETTING.sub(r"\1***", _PASSWORD_IN_URL.sub(r"\1@", text))


class FastscoreError(Exception):
    """Any failure of fastscore's. Its text names the keywords of Python, though it was written with flags."""

    def __init__(self, *parts: object) -> None:
        super().__init__(*(without_passwords(part) if isinstance(part, str) else part for part in parts))

    @property
    def _message(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        from fastscore.core.wording import in_keywords

        return in_keywords(self._message)


class InputError(FastscoreError, ValueError):
    """A table or a setting that cannot be used. The message never holds a count from the truth."""


class GateError(FastscoreError):
    """A gate failed. Only `Result.raise_for_gates` raises it."""


class MendableError(InputError):
    """Bad input that more keywords would mend. `check` tries them."""

    def __init__(self, message: str, remedy: Mapping[str, tuple[str, ...] | bool] | None = None) -> None:
        super().__init__(message)
        self.remedy = remedy or {}


class RepeatedKeyError(MendableError):
    """A key comes twice in one table."""


class Signal(Exception):
    """A task's request that its driver does something, such as to find a fault's place. It never reaches a user."""


def in_flags(error: FastscoreError) -> str:
    """Return an error's message as it was written: for the command line, to be stored, or to go into another."""
    return error._message


def _described(error: OSError) -> str:
    return f"{error.strerror} ({error.filename})" if error.filename else str(error.strerror)


def io_failure(error: OSError) -> FastscoreError:
    """Word a failure such as a full disk or a lost connection."""
    cause = _described(error) if error.strerror else str(error)
    return FastscoreError(
        f"Reading or writing failed, and nothing was published: {cause}. Results go to --out, and spills to --tmp."
    )


def explain_failure(error: BaseException) -> tuple[int, str]:
    """Return an exit status and a message. An unforeseen error's text could quote the truth, so it stays hidden."""
    if isinstance(error, FastscoreError):
        return BAD_INPUT if isinstance(error, InputError) else FAILURE, in_flags(error)
    if isinstance(error, OSError) and error.strerror:
        return FAILURE, f"{_described(error)}."
    if isinstance(error, MemoryError):
        return FAILURE, "Out of memory. Lower --memory or --threads."
    return FAILURE, f"An unexpected {type(error).__name__}, which is a bug. Set FASTSCORE_DEBUG=1 to see where."


def flag(name: str) -> str:
    """Spell a keyword as the command line does."""
    return "--" + name.removesuffix("_keys").replace("_", "-")


def printable(text: object, *, keeps_lines: bool = False) -> str:
    """Spell out the control characters of a user's text, so that no terminal obeys them and XML can hold them."""
    kept = "\n" if keeps_lines else ""
    return "".join(letter if letter.isprintable() or letter in kept else ascii(letter)[1:-1] for letter in str(text))


def quoted(text: object, limit: int = 60) -> str:
    """Quote a user's text, shortened and with no control characters."""
    text = "" if text is None else without_passwords(str(text))
    tail = limit // 2  # Long names often differ only at their ends.
    return repr(text if len(text) <= limit else f"{text[: limit - tail - 1]}…{text[-tail:]}")


def first_few(names: Sequence[object], limit: int = 8, total: int | None = None) -> str:
    """List the first few names, and say how many more there are."""
    more = (len(names) if total is None else total) - min(limit, len(names))
    return ", ".join(quoted(name) for name in names[:limit]) + (f" and {more:,} more" if more else "")


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    """Write a count with its noun, as in '1 row' or '2 rows'."""
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def did_you_mean(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """Return a sentence that suggests the nearest name, or nothing if none is near."""
    nearest = difflib.get_close_matches(name, list(known), n=1, cutoff=cutoff)
    return f" Did you mean {quoted(nearest[0])}?" if nearest else ""
