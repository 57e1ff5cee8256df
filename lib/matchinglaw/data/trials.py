"""Read a table with one row for each trial."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from matchinglaw.data.advice import setting
from matchinglaw.data.cells import BLANKS, listed, to_numbers
from matchinglaw.data.columns import Column, Wanted
from matchinglaw.data.grids import Saved
from matchinglaw.data.order import playing_order, restarts_with
from matchinglaw.data.outcomes import read_choices, read_rewards, require_single_rewards
from matchinglaw.data.reading import read_table
from matchinglaw.data.sources import Source
from matchinglaw.data.table import Table, changes, combine, with_condition, without_clashing_index

COLUMNS = ["subject", "session", "block", "trial", "choice", "reward"]
SHORTEST_BLOCKS = 5  # rates that change more often than this, on average, are drifting


def read_trials(
    source: Source,
    *,
    subject: Column = None,
    session: Column = None,
    block: Column = None,
    trial: Column = None,
    choice: Column = None,
    reward: Column = None,
    missed: Iterable[Any] = (),
    options: Iterable[Any] | None = None,
    rewards: Mapping[Any, float] | None = None,
    rates: Sequence[str | int] = (),
    where: Mapping[Any, Any] | None = None,
    keep: Sequence[str | int] = (),
    header: bool = True,
    totals: bool = True,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read trials from a text file, an xlsx workbook, a DataFrame, or a folder, glob or list of files.

    `subject` to `reward` name the columns, where their names leave doubt; only the last two must exist. False says
    that there is no such column. With `header=False`, columns are counted from 1. `missed` lists further codes that
    mean no choice, and `options` the choices in order. `rewards` gives the amounts that some codes stand for. `rates`
    names a column of programmed probabilities for each option. `where` keeps the rows that have given values, and
    `keep` further columns. `totals=False` says that rewards which look like running totals are not.

    The result has the columns subject, session, block, trial, choice and reward, then rate_1, rate_2, … and those
    kept. `choice` is categorical, with option 1 first. A missed trial stays, with NaN for its choice and reward. The
    index is a DataFrame's own, or the one that `pd.read_csv` gives. `attrs` says how the source was understood.
    `encoding` names that of a text file which is neither Unicode nor Windows-1252, and `sheet` one of a workbook.

    >>> table = pd.DataFrame({"Lever": ["left", "Right", ""], "Pellet": [1, 0, 0]})
    >>> trials = ml.read_trials(table, choice="lever", reward="pellet")
    >>> list(trials["choice"].cat.categories), trials.attrs["missed"]
    (['left', 'right'], 1)
    """
    roles = dict(zip(COLUMNS, (subject, session, block, trial, choice, reward), strict=True))
    rate_roles = {f"rate_{number}": name for number, name in enumerate(listed(rates), 1)}
    keep_roles = {f"keep {name}": name for name in listed(keep)}
    if taken := [name for name in keep_roles.values() if name in (*COLUMNS, *rate_roles)]:
        raise ValueError(f"The result has a column {taken[0]!r} of its own, so `keep` cannot add one. Leave it out.")
    wanted = Wanted.given(roles | rate_roles | keep_roles, required=["choice", "reward"])
    table = read_table(source, wanted, Saved(header, encoding, sheet), where)

    labels = {role: table.labels(role) for role in ("subject", "session", "block")}
    sessions = combine(labels["subject"].codes, labels["session"].codes)
    for role in keep_roles:
        if restarts_with(table, sessions, role):
            labels["session"] = with_condition(labels["session"], table.labels(role))
            sessions = combine(labels["subject"].codes, labels["session"].codes)
    order = playing_order(table, sessions)
    if order is not None:
        table = table.take(order)
        sessions = sessions[order]
        labels = {role: column[order] for role, column in labels.items()}

    choices = read_choices(table, missed, options)
    amounts = read_rewards(table, choices.codes >= 0, rewards)
    if totals:
        require_single_rewards(table, amounts, sessions)
    programmed = read_rates(table, list(rate_roles), choices)
    if programmed and "block" not in table and block is not False:
        stretches = blocks_in(programmed, sessions)
        if stretches is not None:
            labels["block"] = stretches
            table.notes["blocks_from_rates"] = True

    count = pd.Series(sessions).groupby(sessions, sort=False).cumcount().to_numpy() + 1
    kept = {name: kept_column(table, role) for role, name in keep_roles.items()}
    columns = {**labels, "trial": count, "choice": choices, "reward": amounts, **programmed, **kept}
    trials = pd.DataFrame(columns, table.cells.index, copy=False)
    trials.attrs = table.notes | {
        "headers": table.headers,
        "missed": int((choices.codes < 0).sum()),
        "reordered": order is not None,
        "options_given": options is not None,
        "first_rows": first_rows(table, choices, amounts),
        "index_names": list(trials.index.names),
    }
    return without_clashing_index(trials)


def read_rates(table: Table, roles: list[str], choices: pd.Categorical) -> dict[str, np.ndarray]:
    if roles and len(roles) != len(choices.categories):
        raise ValueError(
            f"rates needs one column for each of the options {list(choices.categories)}, not {len(roles)}. "
            f"If a code marks a missed trial, say so, as in {setting('missed', ['CODE'])}."
        )
    rates = {role: table.numbers(role) for role in roles}
    for role, rate in rates.items():
        table.refuse(role, np.isnan(rate) & (choices.codes >= 0), "is not a number. Correct it, or remove the row.")
        table.refuse(role, (rate < 0) | (rate > 1), "is not a probability. Give rates from 0 to 1.")
    return rates


def blocks_in(rates: dict[str, np.ndarray], sessions: np.ndarray) -> pd.Categorical | None:
    """Number each session's stretches of constant rates, unless the rates never change or keep drifting."""
    order = np.argsort(sessions, kind="stable")
    session = sessions[order]
    gathered = pd.DataFrame(rates).iloc[order]
    # A missed trial may have no rates, and then takes its neighbours'.
    filled = gathered.groupby(session).ffill().groupby(session).bfill().fillna(0)
    moved = changes(filled.to_numpy()).any(axis=1) & ~changes(session)
    if not 0 < moved.sum() < len(order) / SHORTEST_BLOCKS:
        return None
    number = np.empty(len(order), dtype=np.int64)
    number[order] = pd.Series(np.append(False, moved)).groupby(session).cumsum()
    return pd.Categorical.from_codes(number, [str(each + 1) for each in range(number.max() + 1)])


def kept_column(table: Table, role: str) -> Any:
    """Return a further column as numbers if it is all numbers, and otherwise as labels. 007 is a label."""
    blank = table.each(role, lambda text: text.str.casefold().isin(BLANKS))
    is_word = np.isnan(table.each(role, to_numbers)) & ~blank
    if is_word.any() or table.like(role, r"0\d+").any():
        labels = table.labels(role)
        return labels.remove_categories([""]) if "" in labels.categories else labels
    numbers = table.numbers(role)
    is_whole = (numbers % 1 == 0) & (abs(numbers) < 2**53)  # above that, a float has lost its last digits
    return numbers.astype(np.int64) if is_whole.all() else numbers


def first_rows(table: Table, choices: pd.Categorical, rewards: np.ndarray) -> dict[str, str]:
    """Return where each thing that an analysis may object to first stands in the source."""
    firsts = pd.Series(choices.codes).drop_duplicates()
    places = {f"choice {choices.categories[code]}": at for at, code in firsts.items() if code >= 0}
    for kind, found in (("reward below 0", rewards < 0), ("reward above 1", rewards > 1)):
        if found.any():
            places[kind] = int(found.argmax())
    return {kind: table.row(at) for kind, at in places.items()}
