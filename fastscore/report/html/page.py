"""What every HTML report shares: rendering, embedding data safely, and saving."""

import json
import re
from dataclasses import dataclass, field
from html import escape
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from fastscore.core import stores
from fastscore.core.errors import InputError, plural
from fastscore.core.stores import Location
from fastscore.core.validation import switch
from fastscore.core.version import VERSION
from fastscore.report.html.names import measure_title
from fastscore.results.documents import write_whole

_BREAKS = re.compile(r"[_,.+\]](?=\D)")  # A long name may wrap after these.


@dataclass(frozen=True)
class Page:
    """A finished report. A notebook shows it in place."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        # The sandbox keeps the page's scripts and styles away from the notebook's.
        style = "width:100%;height:900px;border:0"
        return f'<iframe title="Report" sandbox="allow-scripts" style="{style}" srcdoc="{escape(self.html)}"></iframe>'


def require_extra() -> None:
    """Refuse to go on without the libraries that a page needs. Call this before any work is done."""
    if not (find_spec("jinja2") and find_spec("plotly")):
        raise InputError("A report needs the report extra: pip install '.[report]' in fastscore's folder.")


def script_json(data: object) -> str:
    """Return JSON that no label can break out of: without `<`, nothing closes the script element."""
    return json.dumps(data, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")


def figure(value: float | None, places: int = 2) -> str:
    """Spell a number as a page shows it. One above 0 never reads as 0."""
    if value is None:
        return "undefined"
    if value > 0 and not round(value, places):
        return f"<{10.0**-places:.{places}f}"
    return f"{value:z,.{places}f}" if abs(value) < 1e9 else f"{value:.2e}"


def percent(share: float, places: int = 1) -> str:
    """Spell a share as a percentage. A part never reads as nothing, or as the whole."""
    nearly_all = 100 - 10.0**-places
    if share * 100 > nearly_all and share < 1:
        return f">{nearly_all:g}%"
    return f"{figure(share * 100, places)}%"


def render(template: str, **context: object) -> Page:
    """Fill a template that extends shell.html. With `charts`, the page gets Plotly and that data as `DATA`."""
    return render_from(__package__, template, **context)


def render_from(package: str, template: str, /, **context: object) -> Page:
    """Fill a template as `render` does, for a package that has `templates/` and `static/` folders of its own."""
    require_extra()
    import jinja2
    from markupsafe import Markup

    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader(__package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.do"],
    )
    environment.filters.update(
        breakable=lambda name: Markup(_BREAKS.sub(r"\g<0><wbr>", escape(name))),
        figure=figure,
        measure_title=measure_title,
        percent=percent,
        plural=plural,
        script_json=lambda data: Markup(script_json(data)),
    )
    environment.globals.update(
        version=VERSION,
        charts=None,
        ranking=None,
        static=lambda name: Markup(_read_asset(f"static/{name}", [package, __package__])),
        plotly=lambda: Markup(_read_asset("package_data/plotly.min.js", ["plotly"])),
    )
    return Page(environment.get_template(template).render(context))


def _read_asset(path: str, packages: list[str]) -> str:
    """Read a file from the first of some packages that has it."""
    candidates = (files(package).joinpath(path) for package in packages)
    return next(file for file in candidates if file.is_file()).read_text(encoding="utf-8")


def destination(out: Location, overwrite: bool) -> Path:
    """Return `out` as a local path, or refuse it if a page may not be saved there."""
    if stores.is_url(out):
        raise InputError("A report is written to a local file: give --out a path, and upload the page afterwards.")
    path = Path(stores.local_path(out))
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file: give --out a name such as report.html.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist: make it, or change --out.")
    if not switch("overwrite", overwrite) and path.exists():
        raise InputError(f"{path} exists already. Add --overwrite to replace it.")
    return path


def save(page: Page, path: Path) -> None:
    """Write a page whole or not at all, to a file that only its owner can read."""
    write_whole(path, page.html.encode(errors="backslashreplace"))
