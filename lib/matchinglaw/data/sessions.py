"""Make a table of trials ready for an analysis: read, in order, and in sessions."""

import re
from typing import Any

import numpy as np
import pandas as pd

from matchinglaw.data.advice import setting
from matchinglaw.data.order import rises
from matchinglaw.data.table import changes, combine, distinct, with_condition
from matchinglaw.data.trials import COLUMNS, read_trials


def as_trials(data: Any, by: str | None = None) -> pd.DataFrame:
    """Return a table of trials from one already read, a simulated run, or anything that `read_trials` takes.

    `by` names a column of conditions. No session of the result spans two of them.
    """
    if by is None:
        return as_read(data, keep=[])
    if has_trial_columns(data):
        data = apart(data, by)  # before reading too, since each condition may count its trials from 1
    trials = as_read(data, keep=[] if by in COLUMNS else [by])
    return apart(trials, by)


def has_trial_columns(data: Any) -> bool:
    return isinstance(data, pd.DataFrame) and set(COLUMNS) <= set(data)


def apart(trials: pd.DataFrame, by: str) -> pd.DataFrame:
    """Add the condition to the name of each session, if any subject's session has more than one."""
    if by not in trials or by in ("subject", "trial", "choice", "reward"):
        raise ValueError(f"There is no column of conditions called {by!r}. Read it too, with {setting('keep', [by])}.")
    blank = trials[by].isna() & trials["choice"].notna()
    if blank.any():
        raise ValueError(f"Column {by!r} is blank at index {blank.idxmax()}, and every trial needs a condition.")
    session = session_numbers(trials)
    condition = pd.factorize(trials[by])[0]
    if distinct(combine(session, condition)) == distinct(session):
        return trials
    return trials.assign(session=with_condition(pd.Categorical(trials["session"]), pd.Categorical(trials[by])))


def as_read(data: Any, keep: list[str]) -> pd.DataFrame:
    if hasattr(data, "to_trials"):
        return data.to_trials()
    if not has_trial_columns(data):
        return read_trials(data, keep=keep)
    has_options = isinstance(data["choice"].dtype, pd.CategoricalDtype)
    was_read = has_options and "missed" in data.attrs
    if was_read and len(data) and is_in_order(data):
        return data
    # Tables that were read and then joined or edited keep their order of options, their rates and their extras.
    rates = [name for name in data if re.fullmatch(r"rate_\d+", str(name))]
    trials = read_trials(
        data[COLUMNS + rates].reset_index(drop=True),
        options=data["choice"].cat.categories if has_options else None,
        rates=rates,
        totals=not has_options,
    )
    source = data.iloc[trials.index]
    extras = source.drop(columns=COLUMNS + rates)
    trials = trials.set_axis(source.index)
    for name in extras:
        trials[name] = extras[name].array
    trials.attrs["index_names"] = list(data.index.names)
    return trials


def session_numbers(trials: pd.DataFrame) -> np.ndarray:
    return combine(*(pd.Categorical(trials[name]).codes for name in ("subject", "session")))


def is_in_order(trials: pd.DataFrame) -> bool:
    """Tell whether trial numbers rise through each session. They do not where `pd.concat` has merged two."""
    session = session_numbers(trials)
    order = np.argsort(session, kind="stable")
    return bool(rises(trials["trial"].to_numpy()[order], session[order]).all())


def in_sessions(trials: pd.DataFrame, by: str | None = None, pooled: bool = False) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the completed trials, gathered by subject and session, and the edges between the sessions.

    A subject's sessions are gathered `by` a condition. If `pooled`, all the subjects' are.
    """
    made = trials.dropna(subset="choice") if trials["choice"].hasnans else trials
    if made.empty:
        raise ValueError("There are no trials to analyse: every one is missed.")
    key = session_numbers(made)
    if by:
        subject, condition = (pd.Categorical(made[name]).codes for name in ("subject", by))
        key = combine(condition, key) if pooled else combine(subject, condition, key)
    if (np.diff(key) < 0).any():
        order = np.argsort(key, kind="stable")
        made, key = made.iloc[order], key[order]
    return made, np.concatenate([[0], np.flatnonzero(changes(key)) + 1, [len(key)]])
