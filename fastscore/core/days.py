"""The placeholders that stand for the day of a batch."""

import datetime as dt
import re
from typing import Self

PLACEHOLDER = re.compile(r"\{date(?::(?P<pattern>[^{}]+)|\.(?P<field>year|month|day)(?::(?P<padding>\d*d?))?)?\}")


def filled(text: str, day: dt.date) -> str:
    """Spell a day in place of each placeholder."""

    def spelt(placeholder: re.Match[str]) -> str:
        if placeholder["field"]:
            return format(getattr(day, placeholder["field"]), placeholder["padding"] or "")
        return day.strftime(placeholder["pattern"] or "%Y-%m-%d")

    return PLACEHOLDER.sub(spelt, text)


class DatedText(str):
    """A text that keeps its placeholders and knows its day, so that a database can be given the two apart."""

    day: dt.date

    @classmethod
    def of(cls, text: object, day: dt.date) -> Self:
        """Give a text its day."""
        dated = cls(text)
        dated.day = day
        return dated
