"""A file's text as UTF-8 bytes, however it was compressed and encoded."""

import bz2
import codecs
import gzip
import json
import lzma
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from typing import IO, Any

from fastscore.core.errors import InputError
from fastscore.tables.formats.refused import refuse_other_formats
from fastscore.tables.locating.files import File
from fastscore.tables.source import damaged, sentence

MAX_LINE_BYTES = 16_000_000
HEAD_BYTES = 1 << 18

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ\0": "xz"}
_COMPRESSIONS |= {b"BZh%d1AY" % level: "bzip2" for level in range(1, 10)}


def _decompressed(raw: IO[bytes], compression: str) -> Any:
    if compression == "zstd":
        import pyarrow as pa

        return pa.CompressedInputStream(raw, "zstd")
    return {"gzip": gzip, "bzip2": bz2, "xz": lzma}[compression].open(raw)


def _to_line_end(raw: IO[bytes], size: int) -> int:
    """A little more than `size`, so that a chunk of whole lines need not be cut and joined."""
    start = raw.tell()
    raw.seek(start + size)
    size += len(raw.readline(4096))
    raw.seek(start)
    return size


class TextStream:
    """Reads one text file from its start, as often as needed."""

    def __init__(self, file: File, label: str, encoding: str | None) -> None:
        self.file, self.label = file, label
        with file.open() as raw:
            magic = raw.read(8)
        self.compression = next((name for start, name in _COMPRESSIONS.items() if magic.startswith(start)), None)
        with closing(self._raw_chunks(4096)) as chunks:
            start, _ = next(chunks, (b"", 0.0))
        refuse_other_formats(start, label)
        marked = json.detect_encoding(start)  # By its byte order mark, or its zeros.
        self.encoding = encoding if marked == "utf-8" else marked
        self._eight_bit: str | None = None  # Which of UTF-8 and Windows-1252 the text has shown itself to be.

    def _raw_chunks(self, size: int) -> Generator[tuple[bytes, float]]:
        """Decompressed bytes, each with how far through the file they end."""
        with ExitStack() as stack:
            raw = stream = stack.enter_context(self.file.open())
            try:
                if self.compression:
                    stream = stack.enter_context(_decompressed(raw, self.compression))
                is_plain = self.file.local_path and not self.compression
                while chunk := stream.read(_to_line_end(raw, size) if is_plain else size):
                    yield chunk, raw.tell() / max(self.file.size, 1)
            except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zipfile.BadZipFile):
                raise damaged(self.label, self.compression or "zip") from None
            except OSError as error:
                if self.compression and error.errno is None and self.file.local_path:
                    raise damaged(self.label, self.compression) from None
                raise

    def _unicode_chunks(self, size: int) -> Iterator[tuple[bytes, float]]:
        decoder = codecs.getincrementaldecoder(self.encoding)() if self.encoding else None
        try:
            with closing(self._raw_chunks(size)) as chunks:
                for chunk, progress in chunks:
                    yield decoder.decode(chunk).encode() if decoder else chunk, progress
            if decoder:
                decoder.decode(b"", final=True)
        except UnicodeError:
            message = f"{sentence(self.label)} is cut short, or is not {self.encoding} text. Set --encoding."
            raise InputError(message) from None

    def _as_utf8(self, lines: bytes) -> bytes:
        """Whole lines, without byte order marks: files that were joined end to end have one each."""
        if lines.isascii():
            return lines
        lines = lines.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
        return lines if self.encoding or lines.isascii() else self._from_eight_bit(lines)

    def _from_eight_bit(self, lines: bytes) -> bytes:
        """Whole lines of a file with no mark. Windows-1252 is released behaviour, but one file must not be both."""
        try:
            lines.decode()
            found = "utf-8"
        except UnicodeDecodeError:
            found = "cp1252" if lines.decode(errors="ignore").isascii() else "mixed"
        self._eight_bit = self._eight_bit or found
        if found == self._eight_bit == "utf-8":
            return lines
        if found == self._eight_bit == "cp1252" and "\ufffd" not in (text := lines.decode(found, "replace")):
            return text.encode()
        raise InputError(f"{sentence(self.label)} is neither UTF-8 nor Windows-1252 text. Name its --encoding.")

    def blocks(self, size: int) -> Generator[tuple[bytes, float]]:
        """Runs of whole lines, each with how far through the file it ends. The last may lack its newline."""
        rest, progress, ends_lines_in_return = b"", 0.0, None
        for chunk, progress in self._unicode_chunks(size):
            if ends_lines_in_return is None and (b"\n" in chunk or b"\r" in chunk[:-1]):
                ends_lines_in_return = b"\n" not in chunk
            text = chunk.replace(b"\r", b"\n") if ends_lines_in_return else chunk
            end = text.rfind(b"\n") + 1
            if len(rest) + (text.find(b"\n") if end else len(text)) > MAX_LINE_BYTES:
                raise self.line_too_long()
            if end:
                yield self._as_utf8(b"".join((rest, memoryview(text)[:end])) if rest else text[:end]), progress
            rest = text[end:] if end else rest + text
        if rest:
            yield self._as_utf8(rest), progress

    def head(self) -> bytes:
        """The first lines: enough for a header and a sample."""
        head = b""
        with closing(self.blocks(HEAD_BYTES)) as blocks:
            for block, _ in blocks:
                head += block
                if len(head) > HEAD_BYTES // 2 and head.count(b"\n", 0, MAX_LINE_BYTES) > 20:
                    break
                if len(head) > 2 * MAX_LINE_BYTES:
                    break
        return head

    def line_at(self, offset: int) -> int:
        """The line that holds a byte of the text, from 1."""
        line = 1
        with closing(self.blocks(HEAD_BYTES * 16)) as blocks:
            for block, _ in blocks:
                line += block.count(b"\n", 0, offset)
                offset -= len(block)
                if offset <= 0:
                    break
        return line

    def line_too_long(self) -> InputError:
        """The error for a line past the limit."""
        return InputError(
            f"{sentence(self.label)} has a line of more than {MAX_LINE_BYTES // 10**6} MB, which is the limit. "
            "Check that it is a table, and that its quotes are closed."
        )
