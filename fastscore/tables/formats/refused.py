"""Files that are sound, but that fastscore does not read. Each is refused by its own name."""

import re
from itertools import groupby

from fastscore.core.errors import InputError
from fastscore.tables.source import sentence

# What each starts with, after any compression is undone.
_SIGNATURES = {
    rb"SQLite format 3\0": "a SQLite database",
    rb".{8}DUCK..\0\0": "a DuckDB database",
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
    rb"<stata_dta>|[\x6e-\x73][\x01\x02]\x01\0": "a Stata file",
    rb"\$FL[23]@": "an SPSS file",
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*": "a SAS file",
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
    """The error for such a file."""
    return InputError(f"{sentence(label)} is {name}, which fastscore does not read. Export it as Parquet or CSV.")


def refuse_other_formats(start: bytes, label: str) -> None:
    """From a file's first few hundred bytes."""
    for signature, name in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            raise unreadable_format(label, name)


def refuse_fixed_width(head: bytes, separators: str, label: str) -> None:
    """Refuse text without separators whose fields stand in columns, or whose lines are digits of one length."""
    lines = [line for line in head.decode(errors="replace").splitlines()[:_LINES_LOOKED_AT] if line.strip(" -=+")]
    with_separators = sum(any(separator in line for separator in separators) for line in lines)
    if len(lines) < 3 or 2 * with_separators > len(lines):
        return
    width = max(map(len, lines))
    body = lines[next(number for number, line in enumerate(lines) if 2 * len(line) >= width) :]  # Below a short title.
    is_filled = (any(line[place : place + 1].strip() for line in body) for place in range(len(body[0])))
    has_columns = sum(filled for filled, _ in groupby(is_filled)) > 1 and len(body[0].split()) > 1
    is_packed = len(set(map(len, lines))) == 1 and sum(map(str.isdigit, lines[0])) >= _LEAST_PACKED_DIGITS
    if has_columns or is_packed:
        raise unreadable_format(label, "fixed-width text")
