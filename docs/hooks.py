"""MkDocs hooks. They bring in the README and the examples, write the reference from the code, and feed the search."""

import dataclasses
import html
import inspect
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import typer
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import fastscore as fs
from fastscore.cli.main import app
from fastscore.core.catalogue import Measure
from fastscore.core.notices import CODES
from fastscore.results.kinds import release_kinds

ROOT = Path(__file__).parents[1]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the files outside docs/ that pages link to."""
    home = (ROOT / "README.md").read_text(encoding="utf-8").replace("](docs/", "](")
    files.append(File.generated(config, "index.md", content=home))
    for path in [ROOT / "data" / "README.md", *(ROOT / "examples").glob("*.*")]:
        files.append(File.generated(config, path.relative_to(ROOT).as_posix(), abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    """Fill in each `<!-- generated: NAME -->`, and point links that leave docs/ at the site's copies."""
    writers = {"commands": commands, "measures": measures, "python": python, "warnings": warnings}
    markdown = markdown.replace("](../README.md", "](index.md").replace("](../", "](")
    return re.sub(r"<!-- generated: (\w+) -->", lambda found: "\n\n".join(writers[found[1]]()), markdown)


def on_post_build(config: MkDocsConfig) -> None:
    """Rewrite the search's index as a script, since a page that was opened from a folder can load nothing else."""
    index = Path(config.site_dir, "search", "search_index.json")
    pages, sections = {}, []
    for entry in json.loads(index.read_text(encoding="utf-8"))["docs"]:
        page, _, anchor = entry["location"].partition("#")
        title = html.unescape(entry["title"])
        if not anchor:  # A whole page comes before its sections, and only repeats them.
            pages[page] = title
            continue
        text = re.sub(r" (?=[,.:;)](?: |$))|(?<=\() ", "", entry["text"])  # MkDocs puts spaces around code and links.
        sections.append(entry | {"title": ": ".join(dict.fromkeys([pages[page], title])), "text": text})
    index.with_name("sections.js").write_text(f"const SECTIONS = {json.dumps(sections)};\n", encoding="utf-8")
    index.unlink()


def plain(text: str) -> str:
    """Text that was not written as Markdown, apart from its backticks."""
    pieces = text.split("`")
    pieces[::2] = [re.sub(r"([*|\[\]])", r"\\\1", piece).replace("<", "&lt;") for piece in pieces[::2]]
    return "`".join(pieces)


def table(heading: list[str], rows: Iterable[Iterable[str]]) -> str:
    """A Markdown table."""
    return "\n".join(f"| {' | '.join(map(plain, row))} |" for row in [heading, ["---"] * len(heading), *rows])


def warnings() -> Iterator[str]:
    """Every code."""
    yield table(["Code", "Meaning"], ((f"`{code}`", meaning) for code, meaning in CODES.items()))


def commands() -> Iterator[str]:
    """Every command, with its flags in the groups that --help shows."""
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [own for own in command.params if own.param_type_name == "argument"]
        yield f"## {name}"
        yield " ".join([f"    fastscore {name}", *(own.metavar or own.name.upper() for own in arguments), "[FLAGS]"])
        yield plain(command.help)
        groups: dict[str, list[list[str]]] = {}
        for own in command.params:
            group = "Argument" if own in arguments else own.rich_help_panel or "Flag"
            spelling = own.metavar if own in arguments else f"{own.opts[0]} {own.metavar or ''}".strip()
            default = own.show_default if isinstance(own.show_default, str) else own.default
            groups.setdefault(group, []).append([f"`{spelling}`", own.help or "", f"`{default}`" if default else ""])
        yield from (table([group, "Meaning", "Default"], rows) for group, rows in groups.items())


def measures() -> Iterator[str]:
    """Each command's figures and tables."""

    def listing(declared: dict[str, Measure]) -> str:
        rows = (
            [f"`{name}`", own.meaning, own.better.replace("neither", ""), "yes" * own.reveals]
            for name, own in declared.items()
        )
        return table(["Field", "Meaning", "Better", "Confidential"], rows)

    for command, kind in release_kinds().items():
        catalogue = kind.catalogue
        figures = dict(catalogue.figures)
        for nested in catalogue.nested:
            figures |= nested.under(*nested.depths)
        yield from (f"## {command}", f"### The summary of {command}", listing(figures))
        for name, result_table in catalogue.tables.items():
            yield from (f"### {name} of {command}", listing(result_table.measures))


def python() -> Iterator[str]:
    """Every public name."""
    for prefix, module in (("fs", fs), ("fs.mechanisms", fs.mechanisms), ("fs.visual", fs.visual)):
        public = {name: getattr(module, name) for name in module.__all__}
        yield f"## Functions of {prefix}"
        for name, own in public.items():
            if inspect.isfunction(own):
                yield from (f"### {prefix}.{name}", f"```text\n{name}{signature(own)}\n```", docstring(own))
        if classes := {name: own for name, own in public.items() if inspect.isclass(own)}:
            yield f"## Types of {prefix}"
        for name, own in classes.items():
            yield from (f"### {prefix}.{name}", docstring(own), *members(own))


def signature(function: object) -> str:
    """Without types, and with a line for each parameter if there are many."""
    parameters = [own.replace(annotation=own.empty) for own in inspect.signature(function).parameters.values()]
    text = str(inspect.Signature(parameters))
    return text if len(text) < 80 else "(\n    " + re.sub(r", (?=[*a-z])", ",\n    ", text[1:-1]) + "\n)"


def docstring(thing: object) -> str:
    """With its examples as code."""
    paragraphs = inspect.getdoc(thing).split("\n\n")
    return "\n\n".join(f"```pycon\n{own}\n```" if own.startswith(">>>") else plain(own) for own in paragraphs)


def members(kind: type) -> Iterator[str]:
    """A type's fields, and its own properties and methods."""
    is_record = dataclasses.is_dataclass(kind) or issubclass(kind, dict | tuple)
    if is_record and (names := [name for name in inspect.get_annotations(kind) if not name.startswith("_")]):
        yield f"Its fields are {', '.join(f'`{name}`' for name in names)}."
    rows = [
        [f"`{name}{'()' * inspect.isfunction(own)}`", own.__doc__.partition("\n")[0]]
        for name, own in vars(kind).items()
        if not name.startswith("_") and (isinstance(own, property) or inspect.isfunction(own)) and own.__doc__
    ]
    if rows:
        yield table(["Member", "Meaning"], rows)
