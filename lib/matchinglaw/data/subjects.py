"""Notice a column that divides the rows as subjects would, so that people are never merged unawares."""

import numpy as np
import pandas as pd

from matchinglaw.data.advice import setting
from matchinglaw.data.cells import as_text, plain, text_of, to_numbers, words_in
from matchinglaw.data.columns import NUMBERING, SUBJECTS
from matchinglaw.data.table import Table, changes, combine, distinct, runs

LONG_RUN = 10  # rows, on average
PEOPLE = words_in(f"{SUBJECTS} id name pid sid uid user userid who initials vp pp prolific turk mturk sona")
# What changes in the course of one subject's experiment, as columns are named.
DESIGN = words_in(
    """phase stage part condition cond block run session day date task type mode context state regime rule component
    contingency reversal switch schedule vi vr rate rates p prob probability pct percent ratio left right l r side
    correct best better good rich high low target stimulus stim cue reward rewards payoff magnitude amount size delay
    iti rt latency time timestamp onset duration seconds minute minutes hour total score points sum cum cumulative
    drug dose treatment laser weight practice training trial"""
)
# The same, as their values are worded.
PHASES = words_in(
    """practice training train test main baseline acquisition learning reversal extinction transfer probe pre post
    early late first second stable volatile free forced left right l r rich lean high low easy hard gain loss on off
    true false yes no phase stage block part"""
)


def require_no_hidden_subjects(table: Table, others: dict[str, pd.Series]) -> None:
    """Stop if the subjects are in doubt, and one of the `others` columns may hold them."""
    if plain(table.headers.get("subject", "")) == "subject":
        return
    # A column such as `animal` or `patient` that has one or two values may be a species or a group.
    groups = table.codes("subject")
    count = distinct(groups)
    if count > 2:
        return
    if count == 2:
        others = {name: column for name, column in others.items() if is_finer(as_text(column), groups)}
    least = 3 if "choice" in table else 2  # the fewest trials, or rows of counts, that a subject has on average
    suspects = [name for name, column in others.items() if may_hold_subjects(name, column, table, least)]
    if suspects:
        name = max(suspects, key=lambda each: (bool(words_in(each) & PEOPLE), others[each].nunique()))
        values = [text_of(value) for value in pd.unique(others[name])]
        raise ValueError(
            f"Column {name!r} divides the rows as subjects would, into {len(values):,} groups such as "
            f"{values[0]!r} and {values[1]!r}. If they are subjects, give {setting('subject', name)}. "
            f"If all the rows are one subject's, give {setting('subject', False)}."
        )


def is_finer(column: pd.Categorical, groups: np.ndarray) -> bool:
    """Tell whether a column splits the groups further, and none of its values is in two of them."""
    values = distinct(column.codes)
    return values > distinct(groups) and distinct(combine(groups, column.codes)) == values


def may_hold_subjects(name: str, column: pd.Series, table: Table, least: int) -> bool:
    """Judge by a column's name, then by its values, then by how they are laid out."""
    try:
        codes, found = pd.factorize(column)
    except TypeError:  # cells that are lists
        return False
    mostly_empty = (codes < 0).mean() > 0.5
    if len(found) < 2 or len(codes) < least * len(found) or mostly_empty:
        return False
    words = words_in(name)
    if words & PEOPLE and words <= PEOPLE | set(NUMBERING.split("|")):
        return True
    is_design = bool(words & DESIGN) and "id" not in words
    values = pd.Series([text_of(value) for value in found], dtype=str)
    numbers = to_numbers(values)
    numeric = bool(np.isfinite(numbers).all())
    is_rate = numeric and ((numbers >= 0) & (numbers <= 1)).all()
    is_phase = all(words_in(value) & PHASES for value in values)
    if is_design or is_rate or is_phase or counts_rewards(codes, table):
        return False
    if comes_in_runs(codes, table, least, numeric):
        may_be_stages = numeric or len(found) == 2
        return not (may_be_stages and counting_carries_on(codes, table))
    return takes_turns(codes, len(found), table, numeric)


def comes_in_runs(codes: np.ndarray, table: Table, least: int, numeric: bool) -> bool:
    """Tell whether each value has one run of rows in a block or session or, being text, has long runs."""
    within_block = combine(table.codes("session"), table.codes("block"), codes)
    mean_run = len(codes) / runs(codes)
    once_in_all = runs(codes) == distinct(codes)
    once_in_each = runs(within_block) == distinct(within_block)
    return once_in_all or (once_in_each and mean_run >= least) or (mean_run >= LONG_RUN and not numeric)


def takes_turns(codes: np.ndarray, count: int, table: Table, numeric: bool) -> bool:
    """Tell whether the values share each trial or condition among them or, being text, go round in order."""
    counter = "trial" if "trial" in table else "condition"
    if counter not in table:
        return not numeric and bool((codes[count:] == codes[:-count]).all())
    moment = pd.factorize(combine(table.codes("session"), table.codes("block"), table.codes(counter)))[0]
    is_shared = len(codes) >= 1.5 * distinct(moment)
    return is_shared and distinct(combine(moment, codes)) == len(codes)


def counting_carries_on(codes: np.ndarray, table: Table) -> bool:
    """Tell whether trials or blocks are counted straight through every change, as they are not between people."""
    at_change = changes(codes)
    carries_on = np.zeros(len(at_change), dtype=bool)
    for counter in {"trial", "block"} & set(table.cells):
        carries_on |= np.diff(table.each(counter, to_numbers)) > 0
    return bool((carries_on & ~changes(table.codes("session")))[at_change].all())


def counts_rewards(codes: np.ndarray, table: Table) -> bool:
    """Tell whether a column changes when, and only when, there is a reward."""
    if "reward" not in table:
        return False
    paid = np.nan_to_num(table.each("reward", to_numbers)) != 0
    # A count may go up on the rewarded trial, or on the next.
    return any(steps.any() and np.array_equal(changes(codes), steps) for steps in (paid[1:], paid[:-1]))
