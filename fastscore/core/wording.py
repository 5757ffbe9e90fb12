"""Messages are written with the flags of the command line. This puts them in the keywords of Python."""

import re
from functools import cache
from typing import is_typeddict

from fastscore.core import keywords
from fastscore.core.errors import flag
from fastscore.core.notices import CODES

# The keywords that only a function's own signature has. The later ones are options of the mechanisms.
_OWN_SWITCHES = ("force", "shareable", "dpcomp")
_OWN_OPTIONS = (
    *("date", "geojson", "geojson_key", "history", "junit", "row"),
    *("information_gain", "lower", "plain_axes", "total", "upper"),
)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_WORDS_THAT_ARE_VALUES = ["spark", "level", *CODES]  # Any other word after a flag goes on with the sentence.
_BARE_VALUE = rf"(?:[-%/\d]|\w+=)[^\s]*?|(?:{'|'.join(_WORDS_THAT_ARE_VALUES)})"
_END = r"(?=[.,:;)]*(?:\s|$))"
# A user's quoted text and a command in backticks are matched too, so that no flag is found inside them.
_PARTS = (
    rf"(?<!\w)(?:{_QUOTED})|`fastscore [^`]*`"
    rf"|(?<![^\s(])(?P<flag>--[a-z][a-z\d-]*)(?:[ =](?:(?P<quoted>{_QUOTED})|(?P<bare>(?!--)(?:{_BARE_VALUE}))))?{_END}"
)


@cache
def _keywords_by_flag() -> dict[str, tuple[str, bool]]:
    """Map each flag that has a keyword to that keyword, and to whether it is a switch."""
    switches = {name: name in _OWN_SWITCHES for name in (*_OWN_SWITCHES, *_OWN_OPTIONS)}
    for declared in filter(is_typeddict, vars(keywords).values()):
        switches |= {name: kind == bool | None for name, kind in declared.__annotations__.items()}
    return {flag(name): (name, is_switch) for name, is_switch in switches.items()}


def _as_keyword(part: re.Match[str]) -> str:
    if part["flag"] not in _keywords_by_flag():
        return part[0]
    keyword, is_switch = _keywords_by_flag()[part["flag"]]
    if is_switch:
        return f"{keyword}=True{part[0].removeprefix(part['flag'])}"
    if part["bare"]:
        is_number = re.fullmatch(r"-?\d+(\.\d+)?", part["bare"])
        return f"{keyword}={part['bare'] if is_number else repr(part['bare'])}"
    return f"{keyword}={part['quoted'] or ''}"


def in_keywords(message: str) -> str:
    """Reword a message for Python, so that `--map` becomes `map_keys=`, and `--count 'n'` becomes `count='n'`."""
    return re.sub(_PARTS, _as_keyword, message)
