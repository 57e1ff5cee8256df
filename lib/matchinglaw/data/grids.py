"""Open a text file, a workbook or a DataFrame as a grid of cells under a header."""

import csv
import gzip
import io
import itertools
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from matchinglaw.data.advice import setting
from matchinglaw.data.cells import as_text, codes_of, plain, text_of
from matchinglaw.data.columns import Wanted
from matchinglaw.data.sources import WORKBOOKS, foreign_format

MAX_BYTES = 4 * 10**9
TITLE_ROWS = 100  # how far down the header may be
SEPARATORS = "\t;|, "  # the comma comes late, since it may be a decimal mark


class Saved(NamedTuple):
    """What the reader says about how a file was saved."""

    header: bool = True
    encoding: str | None = None
    sheet: str | None = None


class Grid(NamedTuple):
    """The `body` has the index that pandas would give the source. `rows` are the numbers that a spreadsheet shows."""

    header: list[Any]
    body: pd.DataFrame
    rows: np.ndarray
    length: int  # how many rows pandas would count
    empty_rows: int = 0


def numbered(count: int) -> list[str]:
    return [str(number + 1) for number in range(count)]


def frame_grid(frame: pd.DataFrame, saved: Saved) -> Grid:
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    body = frame.assign(**{str(name): frame.index.get_level_values(name) for name in levels})
    header = list(body.columns) if saved.header else numbered(body.shape[1])
    # With only a choice and a reward, a row with nothing in it is a missed trial.
    empty = is_empty(body) if body.shape[1] > 2 else np.zeros(len(body), dtype=bool)
    return without_empty(Grid(header, body, np.arange(len(body)) + 1, len(body)), empty)


def file_grid(path: Path, wanted: Wanted, saved: Saved) -> Grid:
    if problem := foreign_format(path):
        raise ValueError(problem)
    if path.suffix.lower() in WORKBOOKS:
        require_size(path, path.stat().st_size)
        return sheet_grid(path, wanted, saved)
    return text_grid(path.name, read_utf8(path, saved.encoding), wanted, saved.header)


def require_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{path.name} is larger than the limit of {MAX_BYTES / 1e9:.0f} GB. Split it by subject.")


def is_empty(body: pd.DataFrame) -> np.ndarray:
    empty = np.ones(len(body), dtype=bool)
    for at in range(body.shape[1]):
        if empty.any():
            empty[empty] = as_text(body.iloc[:, at][empty]) == ""
    return empty


def without_empty(grid: Grid, empty: np.ndarray) -> Grid:
    if empty.all():
        raise ValueError("The table has a header but no rows.")
    return (
        grid._replace(body=grid.body[~empty], rows=grid.rows[~empty], empty_rows=int(empty.sum()))
        if empty.any()
        else grid
    )


def read_utf8(path: Path, encoding: str | None) -> bytes:
    """Return a file's text as UTF-8, which takes a quarter of the memory that a stream of text would."""
    from bs4 import UnicodeDammit

    require_size(path, path.stat().st_size)
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            data = file.read(MAX_BYTES + 1 if isinstance(file, gzip.GzipFile) else -1)
        require_size(path, len(data))
        text = (
            data.decode(encoding)
            if encoding
            else UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup
        )
    except (UnicodeError, LookupError):
        raise ValueError(f"{path.name} is not {encoding} text. Correct the encoding, or leave it out.") from None
    except (gzip.BadGzipFile, EOFError) as error:
        raise ValueError(f"Cannot unpack {path.name}: {error}.") from None
    return (text or "").removeprefix("\ufeff").encode()


def lines_of(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8")


def count_lines(data: bytes) -> int:
    ends = data.count(b"\n")
    if b"\r" in data:
        ends += data.count(b"\r") - data.count(b"\r\n")
    return ends if data.endswith((b"\n", b"\r")) else ends + 1


def require_table(name: str, lines: list[str]) -> None:
    top = "".join(lines)
    if not top.strip():
        raise ValueError(f"{name} is empty.")
    if "\0" in top:
        raise ValueError(f"{name} is a binary file, not a table of text. Save its trials as CSV or xlsx.")
    if re.search(r"^MSN:|^[A-Z]:\s*\n\s+0:\s", top, re.MULTILINE):
        raise ValueError(
            f"{name} holds MED-PC arrays, and is not a table of trials. What each array means depends on the "
            "program that wrote it, so export one row for each trial first."
        )


def split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line.rstrip("\n ")], delimiter=separator, skipinitialspace=True))


def find_header(lines: list[str], wanted: Wanted, has_header: bool) -> tuple[list[str], int, str]:
    """Return the header, the number of lines down to and including it, and the separator."""
    if not has_header:
        filled = [line for line in lines if line.strip()]
        separator = next((each for each in SEPARATORS if all(len(split(line, each)) > 1 for line in filled)), ",")
        return numbered(max(len(split(line, separator)) for line in filled)), 0, separator
    readings = [(at, separator) for separator in ",;\t| " for at in range(len(lines))]
    for at, separator in readings:
        if not wanted.missing(header := split(lines[at], separator)):
            return header, at + 1, separator
    # For the error to show, spaces count only where no other separator gives columns.
    rows = [split(lines[at], separator) for at, separator in readings]
    marked = rows[: -len(lines)]
    rows = marked if max(map(len, marked)) > 1 else rows
    return rows[wanted.header_among(rows)], 0, ","


def text_grid(name: str, data: bytes, wanted: Wanted, has_header: bool) -> Grid:
    file = lines_of(data)
    lines = list(itertools.islice(file, TITLE_ROWS))
    require_table(name, lines)
    try:
        header, skipped, separator = find_header(lines, wanted, has_header)
        places = wanted.locate(header) | wanted.candidates(header)
        file.seek(0)
        for _ in range(skipped):
            file.readline()
        body = read_body(file, separator, len(header), {at for each in places.values() for at in each})
        rows, empty = np.arange(len(body)) + skipped + 1, is_empty(body)
        if empty.any() or count_lines(data) != skipped + len(body):
            blank = blank_lines(name, data, skipped, separator, len(header))
            body.index = pd.Index(np.cumsum(~blank) - 1)
    except (pd.errors.ParserError, pd.errors.ParserWarning, csv.Error) as error:
        raise ValueError(
            f"Cannot read the rows of {name}: {str(error).strip()}. Look for a stray quotation mark or separator."
        ) from None
    if (extra := as_text(body.pop(len(header))) != "").any():
        raise ValueError(
            f"Row {rows[extra.argmax()]} of {name} has more cells than the header. "
            f"Put quotes round any cell that contains {separator!r}, or use another separator."
        )
    if separator == " " and (short := (as_text(body.iloc[:, -1]) == "") & ~empty).any():
        raise ValueError(
            f"Row {rows[short.argmax()]} of {name} has fewer cells than the header, and between spaces there is no "
            "telling which is missing. Write NA in the empty cell, or use commas."
        )
    return without_empty(Grid(header, body, rows, int(body.index.max()) + 1 if len(body) else 0), empty)


def read_body(file: io.TextIOWrapper, separator: str, width: int, as_written: set[int]) -> pd.DataFrame:
    """Keep the text of the columns `as_written`. The others are only glanced at, and are smaller as numbers."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)  # pandas only warns when it drops cells
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        body = pd.read_csv(
            file,
            sep=separator,
            names=range(width + 1),
            dtype=dict.fromkeys(as_written, object),
            index_col=False,
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    for at in as_written:
        body[at] = as_text(body[at])
    return body


def blank_lines(name: str, data: bytes, skipped: int, separator: str, width: int) -> np.ndarray:
    """Return which rows `pd.read_csv` would not count. Refuse a quoted cell that has swallowed rows."""
    csv.field_size_limit(2**31 - 1)
    blank = []
    for row in csv.reader(itertools.islice(lines_of(data), skipped, None), delimiter=separator, skipinitialspace=True):
        blank.append(len(row) < 2 and not "".join(row).strip())
        for at, cell in enumerate(row):
            if "\n" in cell and holds_rows(cell, separator, at, width):
                raise ValueError(
                    f"Row {skipped + len(blank)} of {name} opens a quotation that runs on over the rows below it. "
                    "Remove the stray quotation mark, or close it."
                )
    return np.array(blank)


def holds_rows(cell: str, separator: str, at: int, width: int) -> bool:
    """Tell whether the lines in a cell have the separators that they would have as rows of the table."""
    first, *middle, last = (line.count(separator) for line in cell.split("\n"))
    whole_rows = [count >= width - 1 for count in middle if count]
    if separator == " " or not (middle or last):
        return separator == " "
    return all(whole_rows) and (bool(whole_rows) or (first >= width - 1 - at and last >= at and last > 0))


def sheet_grid(path: Path, wanted: Wanted, saved: Saved) -> Grid:
    import openpyxl  # rather than pandas, which would turn an error such as #DIV/0! into an empty cell

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # it warns of styles that it drops
            sheets = {}
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs store wrong ones
                sheets[sheet.title] = [list(row) for row in sheet.iter_rows(values_only=True)]
    except (zipfile.BadZipFile, KeyError):
        raise ValueError(f"{path.name} is not an xlsx workbook. Save it again as xlsx or CSV.") from None
    rows = sheets[choose_sheet(path, sheets, wanted, saved)]
    width = max(map(len, rows))
    skipped = wanted.header_among(rows[:TITLE_ROWS]) + 1 if saved.header else 0
    header = rows[skipped - 1] + [None] * (width - len(rows[skipped - 1])) if saved.header else numbered(width)
    body = pd.DataFrame(rows[skipped:], dtype=object).reindex(columns=range(width))
    return without_empty(Grid(header, body, np.arange(len(body)) + skipped + 1, len(body)), is_empty(body))


def choose_sheet(path: Path, sheets: dict[str, list[list[Any]]], wanted: Wanted, saved: Saved) -> str:
    filled = [name for name, rows in sheets.items() if any(plain(cell) for row in rows[:TITLE_ROWS] for cell in row)]
    if not filled:
        raise ValueError(f"{path.name} is empty.")
    if saved.sheet not in (None, ""):
        # Papermill makes a number of a name such as 01.
        alike = [name for name in filled if codes_of([name]) == codes_of([saved.sheet])]
        if text_of(saved.sheet) not in filled and len(alike) != 1:
            raise ValueError(f"{path.name} has no data on a sheet {saved.sheet!r}, only on {filled}.")
        return text_of(saved.sheet) if text_of(saved.sheet) in filled else alike[0]
    usable = [name for name in filled if not saved.header or not all(map(wanted.missing, sheets[name][:TITLE_ROWS]))]
    if len(usable) > 1:
        raise ValueError(
            f"{path.name} has data on the sheets {usable}. Choose one, as in {setting('sheet', usable[0])}."
        )
    return (usable or filled)[0]
