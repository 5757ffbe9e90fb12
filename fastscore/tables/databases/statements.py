"""From what `--truth-query` or `--release-query` gives to a SELECT, with the day bound as a value."""

import datetime as dt
import re
from collections.abc import Callable

from fastscore.core.days import PLACEHOLDER, DatedText, filled
from fastscore.core.errors import InputError

Value = dt.date | int | str
Bind = Callable[[Value], str]  # It takes a value, and returns the SQL that stands for it.

_COMMENT = r"--[^\n]*|/\*.*?\*/"
_STATEMENT = re.compile(rf"(?:\s|{_COMMENT})*(?:\(|(?:select|with|values|table|from)[\s(*])", re.IGNORECASE | re.DOTALL)
_OTHER_STATEMENT = re.compile(r"(insert|update|delete|drop|create|alter|copy|call|truncate|pragma)\s", re.IGNORECASE)
_NAME = r'"(?:[^"]|"")*"'
_LITERAL = r"\bE'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|\$(?P<tag>\w*)\$.*?\$(?P=tag)\$"
# A placeholder is often written as the literal that it will be, as in DATE '{date}'.
_QUOTED = rf"(?:\bdate\s*(?='))?(?P<quoted>{_LITERAL}|{_NAME})"
_BARE = r"(?P<bare>\w*\{[^{}]*\}\w*)"
_TOKEN = re.compile(rf"(?P<comment>{_COMMENT})|{_QUOTED}|{_BARE}|(?P<end>;)", re.IGNORECASE | re.DOTALL)


def quoted_name(name: str) -> str:
    """Write a name so that SQL takes it as it is."""
    return '"' + name.replace('"', '""') + '"'


def as_select(query: str, flag: str, bind: Bind) -> str:
    """Return one SELECT, without comments, for a table's name or a query."""
    day = query.day if isinstance(query, DatedText) else None

    def day_for(text: str) -> dt.date:
        if day is None:
            raise InputError(f"{flag} has {text} in it, which only batch fills in, from its --date.")
        return day

    def translated(token: re.Match[str]) -> str:
        text = token["quoted"] or token["bare"]
        if token["comment"]:
            return " "
        if not text or not PLACEHOLDER.search(text):
            return token[0]
        placeholder = PLACEHOLDER.fullmatch(text.removeprefix("'").removesuffix("'"))
        if not placeholder:
            raise InputError(
                f"In {flag}, the day is bound as a value, so it cannot be a part of a longer text or of a name. "
                "Give it a pattern instead, as in {date:%Y-%m-%d 06:00}."
            )
        value = _value_of(placeholder, day_for(placeholder[0]), is_text=token[0].startswith("'"))
        return bind(value)

    if _OTHER_STATEMENT.match(query.lstrip()):
        raise InputError(f"{flag} must be a table's name or a SELECT. fastscore changes no database.")
    if not _STATEMENT.match(query):
        name = filled(query, day_for("{date}")) if PLACEHOLDER.search(query) else query
        return f"SELECT * FROM {_table_name(name.strip().removesuffix(';'))}"
    select = _TOKEN.sub(translated, query).rstrip("; \t\r\n")
    if any(token["end"] for token in _TOKEN.finditer(select)):
        raise InputError(f"{flag} must be one statement.")
    return select


def _value_of(placeholder: re.Match[str], day: dt.date, *, is_text: bool) -> Value:
    """Return the day itself, one of its numbers, or the text that a pattern makes of it."""
    if placeholder[0] == "{date}":
        return day
    if placeholder["field"] and not (placeholder["padding"] or is_text):
        return int(getattr(day, placeholder["field"]))
    return filled(placeholder[0], day)


def _table_name(name: str) -> str:
    """Quote each part of a name, so that it is never read as a keyword. A plain one loses its case, as in SQL."""

    def as_quoted(part: str) -> str:
        return part if part.startswith('"') else quoted_name(part.lower() if part.isidentifier() else part)

    return ".".join(map(as_quoted, re.findall(rf'{_NAME}|[^."]+', name)))
