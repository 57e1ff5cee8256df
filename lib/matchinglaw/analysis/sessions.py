"""The one door by which trials reach an analysis: read, checked, in order, and in sessions."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from matchinglaw.analysis.suitability import for_each_option, require_real_options
from matchinglaw.data.advice import setting
from matchinglaw.data.boundaries import UnknownBoundary
from matchinglaw.data.order import rises
from matchinglaw.data.table import changes, combine
from matchinglaw.data.trials import COLUMNS, read_trials

LABELS = ["subject", "session", "block"]


def as_trials(data: Any, by: str | None = None) -> pd.DataFrame:
    """Return a table of trials from one already read, a simulated run, or anything that `read_trials` takes.

    Its values are checked every time, since a table may have been edited. `by` names a column of conditions.
    """
    if hasattr(data, "to_trials"):
        data = data.to_trials()
    is_read = isinstance(data, pd.DataFrame) and set(COLUMNS) <= set(data)
    if by in ("subject", "trial", "choice", "reward") or (by and is_read and by not in data):
        raise ValueError(f"There is no column of conditions called {by!r}. Read it too, with {setting('keep', [by])}.")
    keep = [by] if by and by not in COLUMNS else []
    if is_read and is_sound(data):
        trials = data
    else:
        trials = read_conditions(partial(read_again if is_read else read_trials, data, keep=keep), by)
    if by and (blank := trials[by].isna() & trials["choice"].notna()).any():
        raise ValueError(f"Column {by!r} is blank at index {blank.idxmax()}, and every trial needs a condition.")
    require_real_options(trials)
    return trials


def read_conditions(read: Callable[..., pd.DataFrame], by: str | None) -> pd.DataFrame:
    """Read trials in which each condition may count its sessions, or its trials, from 1."""
    try:
        return read()
    except UnknownBoundary as boundary:
        if boundary.role != f"keep {by}":
            raise
        return read(session=boundary.as_sessions)


def is_sound(trials: pd.DataFrame) -> bool:
    """Tell, quickly, whether a table is one that `read_trials` could have returned."""
    kinds = trials.dtypes
    numbers = [kind for name, kind in kinds.items() if re.fullmatch(r"trial|reward|rate_\d+", str(name))]
    if any(kinds[name] != "category" for name in [*LABELS, "choice"]) or any(
        each.kind not in "fiu" for each in numbers
    ):
        return False
    if trials.empty or any(trials[name].hasnans for name in LABELS):
        return False
    choice = trials["choice"].cat.codes.to_numpy()
    made = choice >= 0
    rates, offered = for_each_option(trials, "rate"), for_each_option(trials, "offered")
    is_valid = np.isfinite(trials["reward"].to_numpy(float))
    if offered is not None:
        is_valid &= (offered.dtype == bool) and offered[np.arange(len(trials)), choice]
    if rates is not None:
        is_unused = np.isnan(rates) & (False if offered is None else offered == 0)
        is_valid &= ((rates >= 0) & (rates <= 1) | is_unused).all(axis=1)
    session = session_numbers(trials)
    order = np.argsort(session, kind="stable")
    return bool(is_valid[made].all() and rises(trials["trial"].to_numpy()[order], session[order]).all())


def read_again(data: pd.DataFrame, keep: list[str], session: Any = "session") -> pd.DataFrame:
    """Read a table that was joined or edited. It keeps its order of options, its rates, its offers and its extras."""
    was_read = isinstance(data["choice"].dtype, pd.CategoricalDtype)
    options = data["choice"].cat.categories.tolist() if was_read else None
    rates = list(data.filter(regex=r"^rate_\d+$"))
    table = data.reset_index(drop=True)
    offered = list(data.filter(regex=r"^offered_\d+$")) if was_read else []
    for name, option in zip(offered, options or [], strict=False):
        table[name] = np.where(table[name].fillna(True), str(option), "")
    trials = read_trials(
        table, session=session, options=options, rates=rates, offered=offered, keep=keep, totals=not was_read
    )
    source = data.iloc[trials.index]
    trials = trials.set_axis(source.index)
    for name in [*source.columns.difference(trials.columns, sort=False), *keep]:
        trials[name] = source[name].array
    trials["choice"] = trials["choice"].cat.set_categories(
        trials["choice"].cat.categories, was_read and data["choice"].cat.ordered
    )
    trials.attrs["index_names"] = list(data.index.names)
    return trials


def session_numbers(trials: pd.DataFrame) -> np.ndarray:
    return combine(trials["subject"].cat.codes.to_numpy(), trials["session"].cat.codes.to_numpy())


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
