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
from typing import IO, Any, NamedTuple

from fastscore.core.errors import InputError
from fastscore.tables.formats.refused import refuse_other_formats
from fastscore.tables.locating.files import File
from fastscore.tables.source import damaged, sentence

MAX_LINE_BYTES = 16_000_000
HEAD_BYTES = 1 << 18
HEAD_LINES = 20  # The head has more lines than this, unless they are very long or the file has no more.

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ\0": "xz"}
_COMPRESSIONS |= {b"BZh%d1AY" % level: "bzip2" for level in range(1, 10)}


class TextBlock(NamedTuple):
    """Some consecutive bytes of a file's text."""

    text: bytes
    progress: float  # How far through the file they end, from 0 to 1.


def _compression_of(file: File) -> str | None:
    with file.open() as raw:
        first_bytes = raw.read(8)
    for signature, compression in _COMPRESSIONS.items():
        if first_bytes.startswith(signature):
            return compression
    return None


def _decompressed(raw: IO[bytes], compression: str) -> Any:
    if compression == "zstd":
        import pyarrow as pa

        return pa.CompressedInputStream(raw, "zstd")
    return {"gzip": gzip, "bzip2": bz2, "xz": lzma}[compression].open(raw)


def _size_to_line_end(raw: IO[bytes], size: int) -> int:
    """Extend the size of the next read to a nearby line end, so that the chunk need not be cut and joined."""
    start = raw.tell()
    raw.seek(start + size)
    size += len(raw.readline(4096))
    raw.seek(start)
    return size


def _eight_bit_encoding(lines: bytes) -> str:
    """Tell whether text that is not ASCII is "utf-8", "cp1252" or "mixed"."""
    try:
        lines.decode()
    except UnicodeDecodeError:
        has_utf8_letters = not lines.decode(errors="ignore").isascii()
        return "mixed" if has_utf8_letters else "cp1252"
    return "utf-8"


class TextStream:
    """One text file, which can be read from its start as often as needed."""

    def __init__(self, file: File, label: str, encoding: str | None) -> None:
        self.file = file
        self.label = label
        self.compression = _compression_of(file)
        with closing(self._raw_chunks(4096)) as chunks:
            start = next(chunks, TextBlock(b"", 0.0)).text
        refuse_other_formats(start, label)
        detected = json.detect_encoding(start)  # By its byte order mark, or its zeros.
        self.encoding = encoding if detected == "utf-8" else detected
        self._shown_encoding: str | None = None  # Which of UTF-8 and Windows-1252 the text has shown itself to be.

    def blocks(self, size: int) -> Generator[TextBlock]:
        """Yield runs of whole lines, of about `size` bytes each. The last may lack its newline."""
        open_line = b""  # The start of a line that the chunks so far have not ended.
        progress = 0.0
        ends_lines_in_return: bool | None = None  # The first chunk with a line end settles it.
        for chunk, progress in self._decoded_chunks(size):
            # A return at the very end of a chunk could be half of a CRLF.
            if ends_lines_in_return is None and (b"\n" in chunk or b"\r" in chunk[:-1]):
                ends_lines_in_return = b"\n" not in chunk
            text = chunk.replace(b"\r", b"\n") if ends_lines_in_return else chunk
            end = text.rfind(b"\n") + 1
            first_line_bytes = text.find(b"\n") if end else len(text)
            if len(open_line) + first_line_bytes > MAX_LINE_BYTES:
                raise self.line_too_long()
            if not end:
                open_line += text
                continue
            lines = b"".join((open_line, memoryview(text)[:end])) if open_line else text[:end]
            yield TextBlock(self._as_utf8(lines), progress)
            open_line = text[end:]
        if open_line:
            yield TextBlock(self._as_utf8(open_line), progress)

    def head(self) -> bytes:
        """Return enough of the first lines for a header and a sample."""
        head = b""
        with closing(self.blocks(HEAD_BYTES)) as blocks:
            for block in blocks:
                head += block.text
                if len(head) > HEAD_BYTES // 2 and head.count(b"\n", 0, MAX_LINE_BYTES) > HEAD_LINES:
                    break
                if len(head) > 2 * MAX_LINE_BYTES:
                    break
        return head

    def line_at(self, offset: int) -> int:
        """Return the number, from 1, of the line that holds a byte of the text. This reads the file up to there."""
        line = 1
        with closing(self.blocks(HEAD_BYTES * 16)) as blocks:
            for block in blocks:
                line += block.text.count(b"\n", 0, offset)
                offset -= len(block.text)
                if offset <= 0:
                    break
        return line

    def line_too_long(self) -> InputError:
        """Make the error for a line that is longer than the limit."""
        return InputError(
            f"{sentence(self.label)} has a line of more than {MAX_LINE_BYTES // 10**6} MB, which is the limit. "
            "Check that it is a table, and that its quotes are closed."
        )

    def _raw_chunks(self, size: int) -> Generator[TextBlock]:
        """Yield the file's bytes, decompressed but not decoded."""
        with ExitStack() as stack:
            raw = stream = stack.enter_context(self.file.open())
            try:
                if self.compression:
                    stream = stack.enter_context(_decompressed(raw, self.compression))
                seeks_cheaply = self.file.local_path and not self.compression
                while chunk := stream.read(_size_to_line_end(raw, size) if seeks_cheaply else size):
                    yield TextBlock(chunk, raw.tell() / max(self.file.size, 1))
            except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zipfile.BadZipFile):
                raise damaged(self.label, self.compression or "zip") from None
            except OSError as error:
                # An error of the disk has a number, and one of a decompressor has none.
                if self.compression and error.errno is None and self.file.local_path:
                    raise damaged(self.label, self.compression) from None
                raise

    def _decoded_chunks(self, size: int) -> Iterator[TextBlock]:
        """Yield the file's bytes as UTF-8 if its encoding is known, and otherwise as they are."""
        decoder = codecs.getincrementaldecoder(self.encoding)() if self.encoding else None
        try:
            with closing(self._raw_chunks(size)) as chunks:
                for chunk in chunks:
                    if decoder:
                        yield TextBlock(decoder.decode(chunk.text).encode(), chunk.progress)
                    else:
                        yield chunk
            if decoder:
                decoder.decode(b"", final=True)
        except UnicodeError:
            message = f"{sentence(self.label)} is cut short, or is not {self.encoding} text. Set --encoding."
            raise InputError(message) from None

    def _as_utf8(self, lines: bytes) -> bytes:
        """Return whole lines as UTF-8, without byte order marks: files that were joined end to end have one each."""
        if lines.isascii():
            return lines
        lines = lines.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
        if self.encoding or lines.isascii():
            return lines
        return self._from_unknown_encoding(lines)

    def _from_unknown_encoding(self, lines: bytes) -> bytes:
        """Convert whole lines of a file with no mark. It may be UTF-8 or Windows-1252, but must not be both."""
        encoding = _eight_bit_encoding(lines)
        if self._shown_encoding is None:
            self._shown_encoding = encoding
        if encoding == self._shown_encoding == "utf-8":
            return lines
        if encoding == self._shown_encoding == "cp1252":  # Released versions read it without a flag.
            text = lines.decode("cp1252", "replace")
            if "\ufffd" not in text:
                return text.encode()
        raise InputError(f"{sentence(self.label)} is neither UTF-8 nor Windows-1252 text. Name its --encoding.")
