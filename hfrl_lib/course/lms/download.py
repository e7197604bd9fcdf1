"""The files in a folder or zip of submissions.

Nothing is ever unpacked: a file is read into memory, and its name never becomes a path to write to.
"""

import io
import lzma
import re
import time
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

from hfrl_lib.course.errors import CourseError, Ungradable

MB = 10**6
MAX_DOWNLOAD_BYTES = 2000 * MB  # unpacked
MAX_STUDENT_ZIP_BYTES = 100 * MB  # packed or unpacked
MAX_ENTRIES = 50_000

# A dot and a space is no hidden file: it is how an LMS begins a name with one half missing.
_LITTER = re.compile(r"\.[^ ].*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini", re.I)
# RuntimeError is how zipfile reports a password or an unknown compression method.
_UNREADABLE = (
    OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError,
)  # fmt: skip


@dataclass(frozen=True)
class Entry:
    """A file, or a folder if `opener` is None. An empty folder may be all that a student sent."""

    parts: tuple[str, ...]
    opener: Callable[[], IO[bytes]] | None
    date: int  # when it was last changed, in seconds

    @property
    def is_loose_file(self) -> bool:
        return len(self.parts) == 1 and self.opener is not None

    def within(self, parts: Iterable[str]) -> "Entry":
        return replace(self, parts=tuple(parts))

    def __str__(self) -> str:
        return "/".join(self.parts)

    def read(self, limit: int) -> bytes:
        assert self.opener is not None
        try:
            with self.opener() as file:
                content = file.read(limit + 1)
        except _UNREADABLE as error:
            raise Ungradable(f"{self} cannot be read: {error}") from error
        if len(content) > limit:
            raise Ungradable(f"{self} is over the limit of {limit // MB} MB")
        return content


@contextmanager
def opened(download: Path) -> Iterator[list[Entry]]:
    """Everything in `download` but litter, readable until the block ends."""
    if download.is_dir():
        yield _tidy(_folder_entries(download))
        return
    if not download.exists():
        raise CourseError(f"{download} does not exist")
    try:
        # macOS writes names in UTF-8 without saying so.
        archive = zipfile.ZipFile(download, metadata_encoding="utf-8")
    except UnicodeDecodeError as error:
        raise CourseError(
            f"the names in {download} are not UTF-8: unpack it, and grade the folder"
        ) from error
    except zipfile.BadZipFile as error:
        raise CourseError(f"{download} is neither a folder nor a complete zip") from error
    with archive:
        if excess := _excess(archive, MAX_DOWNLOAD_BYTES):
            raise CourseError(f"{download} {excess}")
        yield _tidy(_zip_entries(archive, ()))


def inside(student_zip: Entry) -> list[Entry]:
    """The files in a zip that a student handed in."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(student_zip.read(MAX_STUDENT_ZIP_BYTES)))
    except _UNREADABLE as error:
        raise Ungradable(f"{student_zip} is not a complete zip") from error
    if excess := _excess(archive, MAX_STUDENT_ZIP_BYTES):
        raise Ungradable(f"{student_zip} {excess}")
    return [entry for entry in _tidy(_zip_entries(archive, student_zip.parts)) if entry.opener]


def printable(text: str) -> str:
    """`text` with one spelling for each accent, and nothing that could steer a terminal."""
    unsafe = ("Cc", "Cs", "Zl", "Zp")
    composed = unicodedata.normalize("NFC", text)
    return "".join("\ufffd" if unicodedata.category(c) in unsafe else c for c in composed)


def _excess(archive: zipfile.ZipFile, limit: int) -> str | None:
    members = archive.infolist()
    if len(members) > MAX_ENTRIES:
        return f"holds more than the limit of {MAX_ENTRIES:,} files"
    if sum(member.file_size for member in members) > limit:
        return f"unpacks to more than the limit of {limit // MB:,} MB"
    return None


def _folder_entries(folder: Path) -> Iterator[Entry]:
    for path in folder.rglob("*"):
        opener = None if path.is_dir() else partial(io.FileIO, path)
        yield Entry(path.relative_to(folder).parts, opener, int(path.lstat().st_mtime))


def _zip_entries(archive: zipfile.ZipFile, prefix: tuple[str, ...]) -> Iterator[Entry]:
    for member in archive.infolist():
        parts = re.split(r"[/\\]", member.filename)  # some Windows tools write backslashes
        opener = partial(archive.open, member) if parts[-1] else None
        parts = [*prefix, *(part for part in parts if part not in ("", ".", ".."))]
        yield Entry(tuple(parts), opener, int(time.mktime((*member.date_time, 0, 0, -1))))


def _tidy(entries: Iterable[Entry]) -> list[Entry]:
    """Drop the litter, but remember the folder that it was in."""
    kept = []
    for entry in entries:
        litter = [depth for depth, part in enumerate(entry.parts) if _LITTER.fullmatch(part)]
        parts = entry.parts[: litter[0]] if litter else entry.parts
        if parts:
            opener = None if litter else entry.opener
            kept.append(Entry(tuple(map(printable, parts)), opener, entry.date))
    return sorted(kept, key=lambda entry: entry.parts)
