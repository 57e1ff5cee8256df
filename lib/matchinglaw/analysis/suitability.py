"""Refuse trials that an analysis cannot take, and say what would mend them."""

import re
from typing import Any

import numpy as np
import pandas as pd

from matchinglaw.data.advice import setting
from matchinglaw.data.table import changes


class Unsuitable(ValueError):
    """The data were read, but are not of the kind that this analysis takes."""


def for_each_option(trials: pd.DataFrame, kind: str) -> np.ndarray | None:
    """Return the columns of a `kind`, "rate" or "offered", with shape (trials, options), or None if there are none."""
    found = [name for name in trials if re.fullmatch(rf"{kind}_\d+", str(name))]
    if not found:
        return None
    options = trials["choice"].cat.categories.tolist()
    names = [f"{kind}_{at + 1}" for at in range(len(options))]
    if set(found) != set(names):
        raise ValueError(f"The options {options} need the columns {names}, and the table has {found}. Read it again.")
    return trials[names].to_numpy()


def advice_on_rates(trials: pd.DataFrame) -> str:
    """Return how to name the rates, in words that show which column goes with which option."""
    return setting("rates", [f"RATE_OF_{option}" for option in trials["choice"].cat.categories])


def are_wins(rewards: np.ndarray) -> np.ndarray:
    """A win is a gain where there are both gains and losses, and otherwise anything but the least that was paid."""
    least, most = rewards.min(), rewards.max()
    return rewards > (0 if least < 0 < most or least == most else least)


def place_of(trials: pd.DataFrame, role: str, kind: Any, found: pd.Series) -> str:
    """Return where something stands: its row in the source or, if it was put in later, its index."""
    row = trials.attrs.get("first_rows", {}).get(f"{role} {kind}") or f"index {found.idxmax()}"
    return f"Column {trials.attrs.get('headers', {}).get(role, role)!r}, {row}"


def two_options(trials: pd.DataFrame, analysis: str, takes_pair: bool = False) -> None:
    options = trials["choice"].cat.categories.tolist()
    column = trials.attrs.get("headers", {}).get("choice", "choice")
    if len(options) < 2:
        raise Unsuitable(f"Column {column!r} holds only {options[0]!r}, and {analysis} needs two options.")
    if len(options) > 2:
        remedy = f" To compare two of them, give {setting('pair', options[:2])}." if takes_pair else ""
        raise Unsuitable(f"Column {column!r} holds {len(options)} options, and {analysis} needs two.{remedy}")


def require_real_options(trials: pd.DataFrame) -> None:
    """Stop if, of three or more choice codes that the reader has not vouched for, some behave like misses."""
    options = trials["choice"].cat.categories
    if len(options) <= 2 or trials["choice"].cat.ordered or "rate_1" in trials or "offered_1" in trials:
        return
    made = trials.dropna(subset="choice")
    choice, won = made["choice"].cat.codes.to_numpy(), are_wins(made["reward"].to_numpy())
    times, wins = np.bincount(choice, minlength=len(options)), np.bincount(choice, won, len(options))
    suspects, sign = (times > 0) & (wins == 0), "is never rewarded"
    if not suspects.any():
        ranked = np.sort(times[times > 0])[::-1][1:]
        rare = ranked[1:][ranked[1:] < ranked[:-1] / 2]  # each is under half as common as the one before it
        suspects, sign = (times > 0) & (times <= rare.max(initial=0)), "is rare, and a reward does not bring it back"
        if suspects.any() and draws_back(won[:-1][suspects[choice[:-1]]], ~changes(choice)[suspects[choice[:-1]]]):
            return
    suspects[np.lexsort([times, wins > 0])[-2:]] = False  # two codes at least are options
    if suspects.any():
        codes = options[suspects].tolist()
        raise ValueError(
            f"{place_of(trials, 'choice', codes[0], trials['choice'] == codes[0])}: {codes[0]!r} {sign}, so it may "
            f"mark a missed trial. If so, give {setting('missed', codes)}. If it is an option, give "
            f"{setting('options', options.tolist())}."
        )


def draws_back(won: np.ndarray, repeated: np.ndarray) -> bool:
    """Tell whether a win clearly makes a repeat more likely: their correlation is 2.5 standard errors above 0."""
    return len(won) > 1 and won.std() * repeated.std() > 0 and np.corrcoef(won, repeated)[0, 1] * len(won) ** 0.5 > 2.5


def require_rewards(trials: pd.DataFrame, analysis: str) -> None:
    """Refuse negative rewards."""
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
