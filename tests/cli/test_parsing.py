"""Our short cut reads every value as Typer itself does."""

from typing import Annotated

import pytest
import typer
from typer.core import TyperCommand

from fastscore.cli.parsing import PlainCommand


def command(
    names: list[str],
    text: str | None = None,
    count: int | None = None,
    top: int = 10,
    share: float | None = None,
    gate: list[str] | None = None,
    clip: Annotated[bool | None, typer.Option("--clip")] = None,
):
    """Have a flag of each type."""


def parsed(cls, line):
    app = typer.Typer(add_completion=False)
    app.command(cls=cls)(command)
    try:
        return repr(typer.main.get_command(app).make_context("command", line.split()).params)
    except Exception as error:
        return error.format_message()


NUMBERS = ["7", "-7", "007", "+7", "7.0", "0.1", ".5", "1e3", "1_000", "٣", "nan", "seven", "9" * 30, ""]
LINES = ["", "a", "a b --clip", "a --text=", "a --text 7", "a --gate x --gate y"]


@pytest.mark.parametrize("line", LINES + [f"a --{flag}={text}" for flag in ("count", "share") for text in NUMBERS])
def test_a_line_is_read_or_refused_as_typer_would(line):
    assert parsed(PlainCommand, line) == parsed(TyperCommand, line)
