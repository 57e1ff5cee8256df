"""The matching slope that a schedule gives to choices that owe nothing to its rewards."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from matchinglaw.analysis.estimates import Estimate, Undetermined, spread, with_error
from matchinglaw.analysis.matching import MatchingFit, fit_matching, fit_units, unit_columns, with_counts
from matchinglaw.checks import Several, check
from matchinglaw.data.sessions import as_trials, in_sessions
from matchinglaw.data.suitability import Unsuitable, programmed_rates, two_options

REPEATS = 40
MOST_OVERLAP = 0.25  # the correlation between paired sessions' schedules


def replay_null(
    trials: pd.DataFrame,
    baited: bool,
    unit: str | Sequence[str] = ("subject", "session", "block"),
    repeats: int = REPEATS,
    seed: int = 0,
) -> Estimate:
    """Return the sensitivity that other sessions' choices give when replayed on each session's programmed rates.

    Obtained rewards depend on choices, so this is above 0. The interval holds 95% of the `repeats`. The trials must
    have been read with `rates`, and `baited` says whether uncollected rewards stay. Shuffling rewards is no substitute:
    it makes returns equal by construction. Raises `Undetermined` where the data allow no null.
    `unit` is as in `fit_matching`, and `seed` sets the pairings and the rewards.
    """
    return spread(replayed_slopes(as_trials(trials), baited, unit, repeats, seed))


def slope_beyond_null(
    trials: pd.DataFrame,
    baited: bool,
    unit: str | Sequence[str] = ("subject", "session", "block"),
    repeats: int = REPEATS,
    seed: int = 0,
) -> Estimate:
    """Return the observed sensitivity less that of `replay_null`. Choices follow reward if the interval is above 0.

    `trials`, `baited`, `unit`, `repeats` and `seed` are as there.
    """
    trials = as_trials(trials)
    return beyond(fit_matching(trials, unit), replayed_slopes(trials, baited, unit, repeats, seed))


def beyond(fit: MatchingFit, slopes: np.ndarray) -> Estimate:
    """The null's mean is known far better than one replay is, so its whole range is no yardstick."""
    groups = len(fit._influences)
    variance = fit._influences[:, 0].var(ddof=1) / groups + slopes.var(ddof=1) / len(slopes)
    return with_error(fit.sensitivity - slopes.mean(), np.sqrt(variance), groups - 1)


def replayed_slopes(
    trials: pd.DataFrame, baited: bool, unit: str | Sequence[str], repeats: int, seed: int
) -> np.ndarray:
    two_options(trials, "the replay null")
    made, edges = in_sessions(trials)
    try:
        rates = programmed_rates(made, "choices cannot be replayed on the schedule").T
    except Unsuitable as reason:
        raise Undetermined(str(reason)) from None
    if len(edges) < 3:
        raise Undetermined("There is only one session, so there are no other choices to replay.")
    groups = made.groupby(unit_columns(made, unit), observed=True, dropna=False)
    unit_number = groups.ngroup().to_numpy()
    units = pd.DataFrame({"subject": np.zeros(groups.ngroups)})
    chose_first = made["choice"].cat.codes.to_numpy() == 0
    session_start = edges[:-1].repeat(np.diff(edges))
    place_in_session = np.arange(len(made)) - session_start
    advantage = rates[0] - rates[1] - np.mean(rates[0] - rates[1])
    rng = np.random.default_rng(seed)
    slopes, overlaps = [], []
    for _ in range(check("repeats", repeats, Several)):
        borrowed = rows_of_other_sessions(edges, place_in_session, rng)
        chosen = [chose_first[borrowed], ~chose_first[borrowed]]
        chance = np.empty(len(made))
        for rate, mask in zip(rates, chosen, strict=True):
            chance[mask] = chance_of_bait(rate, np.flatnonzero(mask), session_start) if baited else rate[mask]
        rewards = (rng.random(len(made)) < chance).astype(float)
        slopes.append(fit_units(with_counts(units, unit_number, chosen, rewards)).sensitivity)
        overlaps.append(advantage @ advantage[borrowed] / max(advantage @ advantage, 1e-9))
    if np.mean(overlaps) > MOST_OVERLAP:
        raise Undetermined("The sessions share much of their schedule, so one's choices would fit another's rewards.")
    return np.array(slopes)


def rows_of_other_sessions(edges: np.ndarray, place_in_session: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Pair each session with another at random, and return the row of that one for each trial. A short one repeats."""
    lengths = np.diff(edges)
    count = len(lengths)
    other = (np.arange(count) + rng.integers(1, count, count)) % count
    return edges[other].repeat(lengths) + place_in_session % lengths[other].repeat(lengths)


def chance_of_bait(rate: np.ndarray, visits: np.ndarray, session_start: np.ndarray) -> np.ndarray:
    """Return, at each visit, the probability that the arm was baited since it was last visited."""
    log_empty = np.concatenate([[0], np.log(np.maximum(1 - rate, 1e-17)).cumsum()])
    since = np.maximum(np.concatenate([[0], visits + 1])[:-1], session_start[visits])
    return -np.expm1(log_empty[visits + 1] - log_empty[since])
