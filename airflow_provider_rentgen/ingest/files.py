"""Events from a file: JSON Lines, an array or pretty-printed objects, gzipped or not, in bounded memory."""

from __future__ import annotations

import codecs
import gzip
import io
import re
import sys
import zlib
from contextlib import nullcontext
from pathlib import Path

from airflow_provider_rentgen.errors import InputError
from airflow_provider_rentgen.events.decode import MAX_EVENT_BYTES
from airflow_provider_rentgen.ingest.loader import Loader
from airflow_provider_rentgen.store.database import queries

SOURCE = "files"
READ_BYTES = 1 << 20
# Past either of these the input is taken to hold no events, so that a compressed bomb is refused quickly.
MAX_SKIPPED_BYTES = 256 << 20
MAX_REJECTED_IN_A_ROW = 10_000

# Joined files leave their byte order marks between events.
_BETWEEN_EVENTS = re.compile(rb"[\s,\[\]\xef\xbb\xbf]*")
# It also stops at the newline before a brace. Possessive, or the matcher keeps gigabytes of ways back.
_UP_TO_BRACE = re.compile(rb'(?:[^"{}\n]++|"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"?|\n(?!\{))*+([{}\n])?')
_OPENING = re.compile(rb'\{\s*+"\w++"')
_NOT_AN_OBJECT = re.compile(rb"[^\n]*?(?=\n|,\s*\{|\Z)")


def ingest_file(loader: Loader, path: str | Path) -> None:
    """`-` is standard input."""
    from_stdin = str(path) == "-"
    if from_stdin and sys.stdin is None:
        raise InputError("Standard input is closed. Pipe events in, or name a file.")
    try:
        with nullcontext(sys.stdin.buffer) if from_stdin else Path(path).open("rb") as file:
            assert isinstance(file, io.BufferedReader)
            start = file.peek(2)[:2]
            if start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
                raise InputError(f"{path} is saved as UTF-16. Save it as UTF-8.")
            stream = gzip.GzipFile(fileobj=file) if start == b"\x1f\x8b" else file
            _Reader(loader, stream, "standard input" if from_stdin else str(path)).read_all()
    except IsADirectoryError as error:
        raise InputError(f"{path} is a folder. Name its files, as in {Path(path, '*')}") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from error
    loader.flush(lambda database: database.execute(queries("write")["record_source"], source=SOURCE))


class _NotEvents(Exception):
    pass


class _Reader:
    def __init__(self, loader: Loader, stream: io.BufferedIOBase, source: str) -> None:
        self._loader = loader
        self._stream = stream
        self._source = source
        self._buffer = b""
        self._start = 0  # of what is still to be read in the buffer
        self._line = 1
        self._count = 0
        self._skipped = 0
        self._rejected_in_a_row = 0
        self._damage = ""

    def read_all(self) -> None:
        try:
            while self._skip_to_value():
                if not self._take_lines() and not self._take_alike():
                    self._take_value()
                if self._loader.full:
                    self._loader.flush()
        except _NotEvents as error:
            self._damage = str(error)
        if self._damage:
            self._loader.reject(b"", self._source, f"line {self._line}", f"the rest was not read: {self._damage}")

    def _take_lines(self) -> bool:
        """The quick way, for as long as each line is one good event. False if the first is not."""
        if len(self._buffer) - self._start < READ_BYTES and self._buffer.find(b"\n", self._start) < 0:
            self._read_more()
        buffer, start, loader, taken = self._buffer, self._start, self._loader, 0
        while buffer.startswith(b"{", start) and (end := buffer.find(b"\n", start, start + READ_BYTES)) > 0:
            if loader.full or loader.offer(buffer[start:end].rstrip(b"\r,")):
                break
            start = end + 1
            taken += 1
        if taken:
            self._start = start
            self._line += taken
            self._count += taken
            self._skipped = self._rejected_in_a_row = 0
        return taken > 0

    def _take_alike(self) -> bool:
        """The quick way through an array: the next event mostly opens as this one does. A wrong guess is not JSON."""
        buffer, start = self._buffer, self._start
        opening = _OPENING.match(buffer, start)
        end = buffer.find(opening[0], opening.end(), start + READ_BYTES) if opening else -1
        if end < 0 or self._loader.offer(buffer[start:end].rstrip(b", \t\r\n")):
            return False
        self._advance(end)
        self._count += 1
        self._skipped = self._rejected_in_a_row = 0
        return True

    def _take_value(self) -> None:
        self._count += 1
        position = f"line {self._line}, event {self._count}"
        end = self._end_of_value()
        while end is None and len(self._buffer) - self._start <= MAX_EVENT_BYTES and self._read_more():
            end = self._end_of_value()
        data = self._buffer[self._start : end]
        self._advance(self._start + len(data))
        if (reason := self._loader.offer(data)) is None:
            self._skipped = self._rejected_in_a_row = 0
            return
        self._loader.reject(data, self._source, position, reason)
        self._rejected_in_a_row += 1
        if self._rejected_in_a_row >= MAX_REJECTED_IN_A_ROW:
            raise _NotEvents(f"{MAX_REJECTED_IN_A_ROW:,} entries in a row were not events")
        if end is None:
            self._skip_rest_of_line()

    def _end_of_value(self) -> int | None:
        """None if the buffer ends first."""
        buffer, start, depth = self._buffer, self._start, 0
        if buffer[start : start + 1] != b"{":
            match = _NOT_AN_OBJECT.match(buffer, start)
            return match.end() if match and match.end() < len(buffer) else None
        for found in _UP_TO_BRACE.finditer(buffer, start):
            mark = found[1]
            if mark == b"{":
                depth += 1
            elif mark == b"}":
                depth -= 1
                if not depth:
                    return found.end()
            elif mark and self._starts_event(found.end()):
                return found.start(1)  # this one was cut short, and must not swallow the next
        return None

    def _starts_event(self, brace: int) -> bool:
        """Whether a brace that opens a line is a new event's, and not a value's in a file with no indents."""
        line_end = self._buffer.find(b"\n", brace)
        if self._buffer.find(b'"eventTime"', brace, line_end if line_end > 0 else None) >= 0:
            return True
        return not self._buffer[max(self._start, brace - 64) : brace].rstrip().endswith((b"[", b",", b":"))

    def _skip_to_value(self) -> bool:
        while True:
            match = _BETWEEN_EVENTS.match(self._buffer, self._start)
            if match and match.end() > self._start:
                self._advance(match.end())
            if self._start < len(self._buffer):
                return True
            if not self._read_more():
                return False

    def _skip_rest_of_line(self) -> None:
        while (end := self._buffer.find(b"\n", self._start)) < 0:
            self._advance(len(self._buffer))
            if not self._read_more():
                return
        self._advance(end)

    def _advance(self, end: int) -> None:
        self._line += self._buffer.count(b"\n", self._start, end)
        self._skipped += end - self._start
        self._start = end
        if self._skipped > MAX_SKIPPED_BYTES:
            raise _NotEvents(f"{MAX_SKIPPED_BYTES >> 20} MiB went by with no event")

    def _read_more(self) -> bool:
        rest = self._buffer[self._start :]
        # Doubling keeps the rescans of a large event cheap. Small reads keep what precedes a damaged block.
        wanted = max(READ_BYTES, min(len(rest), MAX_EVENT_BYTES + 1 - len(rest)))
        parts = [rest]
        try:
            while wanted > 0 and not self._damage and (part := self._stream.read1(wanted)):
                parts.append(part)
                wanted -= len(part)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            self._damage = f"the gzip data is damaged or cut short ({error})"
        self._buffer, self._start = b"".join(parts), 0
        return len(parts) > 1
