"""Put trials in the order that their numbers give, where that is beyond doubt."""

import numpy as np
import pandas as pd

from matchinglaw.data.advice import setting
from matchinglaw.data.cells import to_numbers
from matchinglaw.data.table import Table, changes, combine, distinct, runs

SHORTEST_SESSIONS = 5  # trials, on average


def playing_order(table: Table, session: np.ndarray) -> np.ndarray | None:
    """Return the positions of the rows in the order played, or None if they are in it. `session` numbers them."""
    if "trial" not in table:
        return None
    number = table.each("trial", trial_numbers)
    in_row_order = f"To take the rows in the order that they stand, give {setting('trial', False)}."
    table.refuse("trial", np.isnan(number), f"is not a trial number. Correct it. {in_row_order}")
    as_they_stand = np.argsort(session, kind="stable")
    if rises(number[as_they_stand], session[as_they_stand]).all():
        return None
    by_number = np.lexsort([number, session])
    repeats = ~rises(number[by_number], session[by_number])
    if not repeats.any():
        return by_number
    by_block = order_within_blocks(table, number, session, as_they_stand)
    if by_block is None:
        at = int(repeats.argmax())
        raise ValueError(
            f"Column {table.headers['trial']!r} has trial {number[by_number[at]]:g} twice in one session, on "
            f"{table.row(by_number[at])} and {table.row(by_number[at + 1])}. If the count starts again for each "
            f"subject, session or block, name that column, as in {setting('session', 'NAME')}, or for a condition, "
            f"{setting('keep', ['NAME'])}. If a trial has several rows, "
            f"keep one, as in {setting('where', {'COLUMN': 'VALUE'})}. {in_row_order}"
        )
    return None if np.array_equal(by_block, as_they_stand) else by_block


def restarts_with(table: Table, session: np.ndarray, role: str) -> bool:
    """Tell whether the count of trials starts again for each value of a column, so that its sessions are separate."""
    if "trial" not in table:
        return False
    trial = pd.factorize(table.each("trial", trial_numbers))[0] + 1
    for within in (combine(session, trial), combine(session, table.codes("block"), trial)):
        if pd.Index(within).is_unique:
            return False
        if pd.Index(combine(within, table.codes(role))).is_unique:
            # A column that differs on every row, such as a reaction time, tells all rows apart but marks no sessions.
            by_session = np.argsort(session, kind="stable")
            return changes(table.codes(role)[by_session]).mean() < 1 / SHORTEST_SESSIONS
    return False


def trial_numbers(text: pd.Series) -> np.ndarray:
    """Read 12, or a label such as T12."""
    numbers = to_numbers(text)
    labels = text[np.isnan(numbers)].str.extract(r"^(\D+)(\d+)$").dropna()
    if labels[0].nunique() == 1:
        numbers = numbers.copy()
        numbers[labels.index] = labels[1].astype(float)
    return numbers


def rises(number: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Return, for each row but the first, whether its number is above the last, or a new group begins."""
    return (np.diff(number) > 0) | changes(group)


def order_within_blocks(
    table: Table, number: np.ndarray, session: np.ndarray, as_they_stand: np.ndarray
) -> np.ndarray | None:
    """Return the order if the count starts again in every block or phase, and otherwise None."""
    for roles in (["block"], ["phase"], ["phase", "block"]):
        part = pd.factorize(combine(session, *map(table.codes, roles)))[0]
        by_number = np.lexsort([number, part])
        if not (rises(number[by_number], part[by_number]).all() and counts_overlap(number, session, part)):
            continue
        together = runs(part[as_they_stand]) == distinct(part)
        in_order = together and rises(number[as_they_stand], part[as_they_stand]).all()
        block = block_numbers(table) if roles == ["block"] else None
        if block is None:
            return as_they_stand if in_order else None
        # Blocks numbered 3, 1, 2 are conditions in the order met. Blocks 1, 10, 2 were sorted as text.
        alphabetical = table.each("block", lambda text: text.rank(method="dense"))[as_they_stand]
        sorted_as_text = ((np.diff(alphabetical) >= 0) | changes(session[as_they_stand])).all()
        return as_they_stand if in_order and not sorted_as_text else np.lexsort([number, block, session])
    return None


def block_numbers(table: Table) -> np.ndarray | None:
    """Return each row's block, if there are blocks and all are numbered."""
    if "block" not in table:
        return None
    numbers = table.each("block", to_numbers)
    return None if np.isnan(numbers).any() else numbers


def counts_overlap(number: np.ndarray, session: np.ndarray, part: np.ndarray) -> bool:
    """Tell whether, in each session, every part's count begins before any has ended."""
    parts = pd.Series(number).groupby([session, part])
    latest_start = parts.min().groupby(level=0).max()
    earliest_end = parts.max().groupby(level=0).min()
    return bool((latest_start <= earliest_end).all())
