"""A delimited text file in which a cell can be changed, and nothing else changes with it.

The csv module cannot do that: it forgets which cells were quoted, and how each line ended.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from hfrl_lib.course.errors import CourseError

DELIMITERS = ",;\t"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx and .ods begin, and Excel's .xls
_QUOTED = r'"(?:[^"]|"")*+"'


@dataclass
class Row:
    """`cells` are as they were written, with any quotes. `line` counts from 1."""

    line: int
    cells: list[str]
    end: str = ""

    def __getitem__(self, column: int | None) -> str:
        """A cell's text, which is empty if there is no such cell."""
        cell = "" if column is None or column >= len(self.cells) else self.cells[column].strip()
        return cell[1:-1].replace('""', '"').strip() if re.fullmatch(_QUOTED, cell) else cell

    @property
    def texts(self) -> list[str]:
        return [self[column] for column in range(len(self.cells))]


@dataclass(frozen=True)
class Sheet:
    path: Path
    encoding: str
    delimiter: str
    rows: list[Row]

    @classmethod
    def readings(cls, path: Path) -> list[Self]:
        """The file as split by each delimiter. Its headings will show which is right."""
        try:
            content = path.read_bytes()
            if content.startswith(_WORKBOOKS):
                raise CourseError(
                    f"{path} is a workbook or a zip: export the grades as CSV, or save the sheet "
                    f"as CSV UTF-8"
                )
            # Bytes that are not Unicode are carried through, and written back as they were.
            encoding = json.detect_encoding(content)
            text = content.decode(encoding, "surrogateescape")
        except (OSError, UnicodeError) as error:
            raise CourseError(f"cannot read {path}: {error}. Export the sheet again") from error
        return [cls(path, encoding, mark, _split(text, mark)) for mark in DELIMITERS]

    def put(self, row: Row, column: int, number: str) -> None:
        quoted = row.cells[column].startswith('"') or self.delimiter in number
        row.cells[column] = f'"{number}"' if quoted else number

    def content(self) -> bytes:
        text = "".join(self.delimiter.join(row.cells) + row.end for row in self.rows)
        return text.encode(self.encoding, "surrogateescape")


def _split(text: str, delimiter: str) -> list[Row]:
    rows, line = [Row(1, [])], 1
    cell = rf"( *{_QUOTED} *|[^{delimiter}\r\n]*)({delimiter}|\r*\n|\r|\Z)"
    for written, end in re.findall(cell, text):
        rows[-1].cells.append(written)
        line += written.count("\n")
        if end != delimiter:
            rows[-1].end, line = end, line + 1
            rows.append(Row(line, []))
    return rows
