"""From any source to one `Table`: give the columns their roles, choose the rows and join the files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from matchinglaw.data.advice import setting
from matchinglaw.data.cells import as_text, codes_of, listed, plain, text_of
from matchinglaw.data.columns import Wanted, is_extra
from matchinglaw.data.grids import Grid, Saved, frame_grid
from matchinglaw.data.sources import WORKBOOKS, Source, files_of, foreign_format
from matchinglaw.data.subjects import require_one_subject
from matchinglaw.data.table import Table, changes, combine, distinct
from matchinglaw.data.text_files import text_grid
from matchinglaw.data.workbooks import sheet_grid

LABELS = ["subject", "session", "block", "condition"]
SUMMARY = r"(.*\s)?((sub|grand)?totals?|sum|means?|average|avg|median|overall|sd|sem|std)\b[\s.:]*(\s.*)?"
SPREADSHEET_ERROR = r"#[A-Z/0]+[!?]|Err:\d+"
CLOCK_TIME = r".*\d:\d\d(?<!00:00).*"


def read_table(source: Source, wanted: Wanted, saved: Saved, where: Mapping[Any, Any] | None = None) -> Table:
    """Read the wanted columns. A file's name is its subject, unless a column says."""
    if not isinstance(where or {}, Mapping):
        raise ValueError(f"where must map columns to values, as in {setting('where', {'screen': 'choice'})}.")
    kept = {f"where {name}": codes_of(listed(values)) for name, values in (where or {}).items()}
    wanted = wanted._replace(named=wanted.named | {role: [role.removeprefix("where ")] for role in kept})
    if isinstance(source, pd.DataFrame):
        return table_of(frame_grid(source, saved), wanted, kept)
    files, tables, offset = files_of(source), {}, 0
    for name, path in files.items():
        try:
            grid = file_grid(path, wanted, saved)
            tables[name] = table = table_of(grid, wanted, kept)
        except ValueError as error:
            if len(files) > 1:
                error.args = (f"In {name}{path.suffix}: {error}",)
            raise
        table.cells.index += offset  # as `pd.concat(ignore_index=True)` would
        offset += grid.length
        if "subject" not in table and "subject" not in wanted.refused:
            table.cells["subject"] = repeated([name], [len(table)])
            table.notes["from_file_names"] = "subject"
    table = join_files(tables, "session" in wanted.sought or "session" in wanted.named) if len(files) > 1 else table
    table.notes["files"] = len(files)
    return table


def file_grid(path: Path, wanted: Wanted, saved: Saved) -> Grid:
    if problem := foreign_format(path):
        raise ValueError(problem)
    if path.suffix.lower() in WORKBOOKS:
        return sheet_grid(path, wanted, saved)
    return text_grid(path, wanted, saved)


def repeated(labels: list[str], counts: list[int]) -> pd.Categorical:
    return pd.Categorical.from_codes(np.arange(len(labels), dtype=np.int32).repeat(counts), pd.Index(labels, dtype=str))


def table_of(grid: Grid, wanted: Wanted, kept: dict[str, list[Any]]) -> Table:
    places = wanted.locate(grid.header)
    all_rows = len(grid.rows)
    for role, values in kept.items():
        grid = choose_rows(grid, places[role][0], values)
    table = Table(pd.DataFrame(index=grid.body.index), {}, grid.rows)
    candidates = wanted.candidates(grid.header)
    used = {at for each in places.values() for at in each}
    for role, columns in places.items():
        table.headers[role] = " and ".join(text_of(grid.header[at]) for at in columns)
        table.cells[role] = joined([as_text(grid.body.iloc[:, at]) for at in columns])
    for role, columns in candidates.items():
        texts = {at: as_text(grid.body.iloc[:, at]) for at in columns}
        if (at := choose_column(role, texts, grid.header, table)) is not None:
            table.headers[role] = text_of(grid.header[at])
            table.cells[role] = texts[at]
            used.add(at)
    others = {text_of(name): grid.body.iloc[:, at] for at, name in enumerate(grid.header) if at not in used}
    others.pop("", None)
    table.notes = {"ignored": list(others), "empty_rows": grid.empty_rows, "other_rows": all_rows - len(grid.rows)}
    require_data_rows(table, grid)
    # A column such as `animal` or `patient` that has one or two values may be a species or a group.
    named = plain(table.headers.get("subject", "")) == "subject"
    if "subject" in wanted.sought and not named and distinct(table.codes("subject")) <= 2:
        own = table.codes("subject")
        finer = {name: column for name, column in others.items() if not own.any() or is_finer(as_text(column), own)}
        require_one_subject(table, finer, least=3 if "choice" in table else 2)
    if phases := [column for name, column in others.items() if plain(name) in ("phase", "stage")]:
        table.cells["phase"] = as_text(phases[0])
    return table


def is_finer(column: pd.Categorical, groups: np.ndarray) -> bool:
    """Tell whether a column splits the groups further, and none of its values is in two of them."""
    return distinct(combine(groups, column.codes)) == distinct(column.codes) > distinct(groups)


def choose_rows(grid: Grid, at: int, values: list[Any]) -> Grid:
    column = as_text(grid.body.iloc[:, at])
    chosen = np.array([code in values for code in codes_of(column.categories)])[column.codes]
    if not chosen.any():
        found = column.unique().tolist()[:20]
        raise ValueError(f"No row has one of {values} in column {grid.header[at]!r}, which holds {found}.")
    return grid._replace(body=grid.body[chosen], rows=grid.rows[chosen])


def joined(columns: list[pd.Categorical]) -> pd.Categorical:
    """Return one label for each combination of labels. It is empty if any of them is."""
    if len(columns) == 1:
        return columns[0]
    _, firsts, codes = np.unique(combine(*(each.codes for each in columns)), return_index=True, return_inverse=True)
    parts = zip(*(each[firsts] for each in columns), strict=True)
    return as_text(pd.Series([" / ".join(each) if all(each) else "" for each in parts]))[codes]


def choose_column(role: str, columns: dict[int, pd.Categorical], header: list[Any], table: Table) -> int | None:
    """Return the place of the column that takes a role, among those with a suitable name. Stop if they disagree."""
    columns = {at: each for at, each in columns.items() if can_take(role, plain(header[at]), each)}
    if not columns:
        return None
    (first, labels), *rivals = columns.items()
    name, within = text_of(header[first]), table.codes("subject")
    if role == "session" and plain(name).startswith("date") and labels.categories.str.fullmatch(CLOCK_TIME).any():
        raise ValueError(
            f"Column {name!r} holds times of day. If each marks the start of a session, give "
            f"{setting('session', name)}. If there is one session, give {setting('session', False)}."
        )
    if role == "session" or (role == "subject" and plain(name) != role):
        for at, rival in rivals:
            if distinct(combine(within, labels.codes, rival.codes)) > distinct(combine(within, labels.codes)):
                both = [name, text_of(header[at])]
                raise ValueError(
                    f"Columns {both[0]!r} and {both[1]!r} could both give the {role}, and they differ. Give "
                    f"{setting(role, both)} to use them together, or {setting(role, name)} for one alone."
                )
    return first


def can_take(role: str, name: str, column: pd.Categorical) -> bool:
    """Tell whether a column's values suit the role that its name suggests."""
    if name == role and role != "trial":
        return True
    values = pd.Series(column.unique(), dtype=str)
    if role == "trial":
        return bool(values.str.contains(r"\d").mean() > 0.5) and len(values) > 1
    is_timestamp = role == "session" and len(values) > max(2, len(column) / 2)
    return bool((values != "").any()) and not is_timestamp


def require_data_rows(table: Table, grid: Grid) -> None:
    """Refuse rows that are not data: spreadsheet errors, headers, totals, and rows that lack a label."""
    roles = [role for role in table.cells if not is_extra(role)]
    for role in roles:
        table.refuse(role, table.like(role, SPREADSHEET_ERROR), "is a spreadsheet error. Correct it.")
    if "choice" in table and not table.headers["choice"].isdecimal():
        heading = plain(table.headers["choice"])
        table.refuse(
            "choice",
            table.each("choice", lambda text: text.map(plain) == heading),
            f"is also the column's name. If the table has no header, give {setting('header', False)} and count the "
            "columns from 1. If tables were pasted together, give them as separate files.",
        )
    labelled = Table(table.cells.assign(first=as_text(grid.body.iloc[:, 0])), dict(table.headers), table.rows)
    labelled.headers["first"] = text_of(grid.header[0])
    for role in [each for each in labelled.cells if each in (*LABELS, "trial", "choice", "first")]:
        summary = labelled.like(role, SUMMARY)
        if summary.any() and "choice" in table:  # among trials a summary stands alone, unlike a block called "mean"
            edges = np.pad(changes(labelled.codes(role)), 1, constant_values=True)
            summary = summary & edges[:-1] & edges[1:]
        labelled.refuse(role, summary, "marks a summary of other rows. Remove the row or, if it is data, rename it.")
    for role in [each for each in LABELS if each in table]:
        table.refuse(
            role,
            table.like(role, ""),
            f"is empty. Fill in the {role} on every row or, if such rows are not data, keep only those that are, "
            f"as in {setting('where', {'COLUMN': 'VALUE'})}.",
        )


def join_files(tables: dict[str, Table], has_sessions: bool) -> Table:
    """Put the files' rows one after another."""
    first_name, first = next(iter(tables.items()))
    for name, table in tables.items():
        if odd := (set(table.cells) ^ set(first.cells)) - {"phase"}:
            role = min(odd)
            raise ValueError(
                f"Only one of {first_name} and {name} has a column for the {role}. Add it to the other, or give "
                f"{setting(role, False)}."
            )
    parts = list(tables.values())
    index = np.concatenate([each.cells.index for each in parts])
    roles = [role for role in first.cells if all(role in each for each in parts)]
    cells = pd.DataFrame({role: union_categoricals([each.cells[role] for each in parts]) for role in roles}, index)
    files = repeated(list(tables), [len(each) for each in parts])
    notes = first.notes | {key: sum(each.notes[key] for each in parts) for key in ("empty_rows", "other_rows")}
    notes["ignored"] = list(dict.fromkeys(name for each in parts for name in each.notes["ignored"]))
    table = Table(cells, first.headers, np.concatenate([each.rows for each in parts]), files, notes)
    session = combine(table.codes("subject"), table.codes("session"))
    if has_sessions and distinct(combine(session, files.codes)) > distinct(session):  # files never share a session
        cells["session"] = joined([files, cells["session"].array]) if "session" in table else files
        notes["from_file_names"] = "session"
    return table
