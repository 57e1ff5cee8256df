"""Make a table of trials ready for an analysis, or say what stands in the way."""

import re
from typing import Any

import numpy as np
import pandas as pd

from matchinglaw.data.advice import setting
from matchinglaw.data.order import rises
from matchinglaw.data.table import changes, combine, distinct, with_condition
from matchinglaw.data.trials import COLUMNS, read_trials


class Unsuitable(ValueError):
    """The data were read, but are not of the kind that this analysis takes."""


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


def programmed_rates(trials: pd.DataFrame, consequence: str) -> np.ndarray:
    """Return each option's programmed rate, shape (trials, options)."""
    if "rate_1" not in trials:
        raise Unsuitable(
            f"The programmed rates are not known, so {consequence}. "
            f"If columns hold them, name those, as in {setting('rates', ['LEFT', 'RIGHT'])}."
        )
    return trials[[f"rate_{at + 1}" for at in range(len(trials["choice"].cat.categories))]].to_numpy(float)


def place_of(trials: pd.DataFrame, role: str, kind: Any, found: pd.Series) -> str:
    """Return where something stands: its row in the source or, if it was put in later, its index."""
    row = trials.attrs.get("first_rows", {}).get(f"{role} {kind}") or f"index {found.idxmax()}"
    return f"Column {trials.attrs.get('headers', {}).get(role, role)!r}, {row}"


def suspected_misses(trials: pd.DataFrame) -> list[Any]:
    """Return the choice codes that occur and never pay, rarest first, unless the reader has listed the options."""
    if trials.attrs.get("options_given"):
        return []
    chosen = trials["choice"].value_counts(ascending=True)
    paid = trials.loc[trials["reward"] != 0, "choice"].value_counts()
    return [code for code in chosen.index.tolist() if chosen[code] and not paid[code]]


def place_of_choice(trials: pd.DataFrame, code: Any) -> str:
    return place_of(trials, "choice", code, trials["choice"] == code)


def two_options(trials: pd.DataFrame, analysis: str, takes_pair: bool = False) -> None:
    """Raise an error unless there are exactly two options. Only a code that never pays is suspected as a miss."""
    options = trials["choice"].cat.categories.tolist()
    column = trials.attrs.get("headers", {}).get("choice", "choice")
    if len(options) < 2:
        raise Unsuitable(f"Column {column!r} holds only {options[0]!r}, and {analysis} needs two options.")
    if len(options) > 2:
        problem = f"Column {column!r} holds {len(options)} options, and {analysis} needs two."
        if suspects := suspected_misses(trials):
            problem = (
                f"{place_of_choice(trials, suspects[0])}: {suspects[0]!r} is one of {len(options)} choice codes, and "
                f"{analysis} needs two. It is never rewarded. If it marks a missed trial, give "
                f"{setting('missed', suspects[:1])}."
            )
        if takes_pair:
            problem += f" To compare two of them, give {setting('pair', options[:2])}."
        raise Unsuitable(problem)


def require_real_options(trials: pd.DataFrame) -> None:
    """Stop if one of three or more choice codes is never rewarded, unless the reader has listed it as an option."""
    options = trials["choice"].cat.categories.tolist()
    if len(options) <= 2:
        return
    suspects = suspected_misses(trials)
    if suspects and len(options) - len(suspects) >= 2:
        raise ValueError(
            f"{place_of_choice(trials, suspects[0])}: {suspects[0]!r} is never rewarded, so it may mark a missed "
            f"trial. If so, give {setting('missed', suspects)}. If it is an option, give {setting('options', options)}."
        )


def require_rewards(trials: pd.DataFrame, analysis: str, at_most_one: bool = False) -> None:
    """Refuse negative rewards and, if asked, those above 1."""
    rewards = trials["reward"]
    negative = rewards < 0
    if negative.any():
        losses = [int(each) if each.is_integer() else each for each in rewards[negative].unique().tolist()]
        if len(losses) <= 10:
            remedy = f"Recode losses as 0, with {setting('rewards', dict.fromkeys(losses, 0))}."
        else:
            remedy = "Name a column that holds the gains alone."
        raise Unsuitable(
            f"{place_of(trials, 'reward', 'below 0', negative)}: the reward is negative, and {analysis} needs amounts "
            f"of 0 or more. {remedy}"
        )
    large = rewards > 1
    if at_most_one and large.any():
        raise Unsuitable(
            f"{place_of(trials, 'reward', 'above 1', large)}: {analysis} needs rewards from 0 to 1. "
            "Divide them by the largest."
        )
