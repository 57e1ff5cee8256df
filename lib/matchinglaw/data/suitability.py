"""Refuse trials that an analysis cannot take, and say what would mend them."""

from typing import Any

import numpy as np
import pandas as pd

from matchinglaw.data.advice import setting


class Unsuitable(ValueError):
    """The data were read, but are not of the kind that this analysis takes."""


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
