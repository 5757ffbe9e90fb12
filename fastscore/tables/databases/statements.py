"""From what `--truth-query` or `--release-query` gives to a SELECT, with the day bound as a value."""

import datetime as dt
import re
from collections.abc import Callable
from dataclasses import dataclass

from fastscore.core.days import PLACEHOLDER, DatedText, filled
from fastscore.core.errors import InputError

Value = dt.date | int | str
Bind = Callable[[Value], str]  # It takes a value, and returns the SQL that stands for it.

_COMMENT = r"--[^\n]*|/\*.*?\*/"
_NAME = r'"(?:[^"]|"")*"'
_LITERAL = r"\bE'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|\$(?P<tag>\w*)\$.*?\$(?P=tag)\$"
# The parts of a statement that matter here. All else is passed on as it is.
_TOKEN = re.compile(
    rf"""(?P<comment>{_COMMENT})
    | (?:\b(?:date|timestamp|timestamptz)\s*(?='))? (?P<quoted>{_LITERAL}|{_NAME})
    | (?P<braces>\w*\{{[^{{}}]*\}}\w*)
    | (?P<end>;)""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_READING = re.compile(r"\(|(select|with|values|table|from|pivot|unpivot)\b[^.]", re.IGNORECASE)
_WRITING = re.compile(r"(insert|update|delete|drop|create|alter|copy|call|truncate|pragma)\s", re.IGNORECASE)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?P<time>[ T]\d\d:\d\d(:\d\d)?)?")


def quoted_name(name: str) -> str:
    """Write a name so that SQL takes it as it is."""
    return '"' + name.replace('"', '""') + '"'


@dataclass(frozen=True)
class Query:
    """The name of a table, or a SELECT."""

    text: str
    flag: str

    def as_select(self, bind: Bind) -> str:
        """Return one SELECT that can stand in brackets."""
        start = _without_comments(self.text)
        if _WRITING.match(start):
            raise InputError(f"{self.flag} must be a table's name or a SELECT. fastscore changes no database.")
        if not _READING.match(start):
            name = filled(start, self._day()) if PLACEHOLDER.search(start) else start
            return f"SELECT * FROM {_table_name(name.removesuffix(';'))}"
        return _TOKEN.sub(lambda token: self._translated(token, bind), self.text) + "\n"  # That ends any comment.

    def _day(self) -> dt.date:
        if not isinstance(self.text, DatedText):
            raise InputError(f"{self.flag} has {{date}} in it, which only batch fills in, from its --date.")
        return self.text.day

    def _translated(self, token: re.Match[str], bind: Bind) -> str:
        """Drop a last semicolon, and bind a placeholder. That may be written as a literal, as in DATE '{date}'."""
        if token["end"]:
            if _without_comments(self.text[token.end() :]).strip("; \n"):
                raise InputError(f"{self.flag} must be one statement.")
            return ""
        text = token["quoted"] or token["braces"] or ""
        if not PLACEHOLDER.search(text):
            return token[0]
        placeholder = PLACEHOLDER.fullmatch(text.removeprefix("'").removesuffix("'"))
        if not placeholder:
            raise InputError(
                f"In {self.flag}, the day is bound as a value, so it cannot be a part of a longer text or of a name. "
                "Give it a pattern instead, as in {date:%Y-%m-%d 06:00}."
            )
        spelt = filled(placeholder[0], self._day())
        if placeholder["field"] and not (placeholder["padding"] or token["quoted"]):
            return bind(int(spelt))
        return bind(spelt)


def as_moment(value: Value) -> Value:
    """Return the date or the time that a text spells in ISO's way, or else the value as it is."""
    moment = _MOMENT.fullmatch(str(value))
    if not moment:
        return value
    return dt.datetime.fromisoformat(moment[0]) if moment["time"] else dt.date.fromisoformat(moment[0])


def _without_comments(text: str) -> str:
    return _TOKEN.sub(lambda token: " " if token["comment"] else token[0], text).strip()


def _table_name(name: str) -> str:
    """Quote each part of a name, so that it is never read as a keyword. A plain one loses its case, as in SQL."""

    def as_quoted(part: str) -> str:
        return part if part.startswith('"') else quoted_name(part.lower() if part.isidentifier() else part)

    return ".".join(map(as_quoted, re.findall(rf'{_NAME}|[^."]+', name)))
