"""Files that are sound, but that fastscore does not read. Each is refused by its own name."""

import re
from itertools import groupby

from fastscore.core.errors import InputError
from fastscore.tables.source import sentence

# What a file of each format starts with, after any compression is undone.
_SIGNATURES = {
    rb"SQLite format 3\0": "a SQLite database that is not one plain file on this machine",
    rb".{8}DUCK..\0\0": "a DuckDB database that is not one plain file on this machine",
    rb"\0\x01\0\0Standard (Jet|ACE)": "an Access database",
    rb"PGDMP": "a PostgreSQL database dump",
    rb"PARE[\0-\x1f\x80-\xff]|PARE.{0,7}\0": "an encrypted Parquet file",
    rb"PAR1\x15|ARROW1\0|PK\x03\x04": "a compressed copy of a Parquet, Arrow or zip file",
    rb"ORC[\0-\x08\n\x0e-\x1f]": "an ORC file",
    rb"Obj\x01": "an Avro file",
    rb"FEA1\0?": "a Feather file of version 1",
    rb"\x89HDF|CDF[\x01\x02]": "an HDF5 or NetCDF file",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"RD[XAB][23]\n|X\n\0\0\0": "an R data file",
    rb"<stata_dta>|[\x6e-\x73][\x01\x02]\x01\0": "a compressed copy of a Stata file",
    rb"\$FL[23]@": "a compressed copy of an SPSS file",
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*": "a compressed copy of a SAS file",
    rb"\*\*COMPRESSED\*\*": "a SAS file in the CPORT format",
    rb".{0,200}SPSS PORT FILE": "an SPSS portable file",
    rb"\0\0\x27\x0a": "a shapefile",
    rb"%PDF-": "a PDF document",
    rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]|\x04\x22\x4d\x18": "a 7z, rar, tar or lz4 archive",
    rb"(?i:\s*<(!doctype html|html|\?xml))": "a web page or an XML document",
    rb'\s*(\[\s*\{\s*"|\{\s*\n\s*")': "one JSON document, and not a JSON object on each line",
    rb"version https://git-lfs": "a Git LFS pointer, in place of the file itself",
}
_LINES_LOOKED_AT = 50
_LEAST_PACKED_DIGITS = 12


def unreadable_format(label: str, name: str) -> InputError:
    """Make the error for a file in a format that is not read."""
    return InputError(f"{sentence(label)} is {name}, which fastscore does not read. Export it as Parquet or CSV.")


def refuse_other_formats(start: bytes, label: str) -> None:
    """Raise if a file's first few hundred bytes show a format that is not read."""
    for signature, name in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            raise unreadable_format(label, name)


def refuse_fixed_width(head: bytes, separators: str, label: str) -> None:
    """Refuse text without separators whose fields stand in columns, or whose lines are digits of one length."""

    def has_separator(line: str) -> bool:
        return any(separator in line for separator in separators)

    first_lines = head.decode(errors="replace").splitlines()[:_LINES_LOOKED_AT]
    lines = [line for line in first_lines if line.strip(" -=+")]  # Without blank lines and rules.
    lines_with_separators = sum(map(has_separator, lines))
    if len(lines) < 3 or 2 * lines_with_separators > len(lines):
        return
    if _stand_in_columns(lines) or _are_packed_digits(lines):
        raise unreadable_format(label, "fixed-width text")


def _stand_in_columns(lines: list[str]) -> bool:
    """Tell whether a gap runs down through all the lines, below any short title."""
    longest = max(map(len, lines))
    title_lines = next(number for number, line in enumerate(lines) if 2 * len(line) >= longest)
    body = lines[title_lines:]

    def is_filled(place: int) -> bool:
        return any(line[place : place + 1].strip() for line in body)

    columns = sum(filled for filled, _ in groupby(range(len(body[0])), key=is_filled))
    return columns > 1 and len(body[0].split()) > 1


def _are_packed_digits(lines: list[str]) -> bool:
    have_one_length = len(set(map(len, lines))) == 1
    return have_one_length and sum(map(str.isdigit, lines[0])) >= _LEAST_PACKED_DIGITS
