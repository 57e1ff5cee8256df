"""What theory says about whole experiments: the slope that they would find, and how long they must run."""

from collections.abc import Sequence

import numpy as np

from matchinglaw.schedules.concurrent import Baited, Concurrent
from matchinglaw.theory.fixed_points import fixed_point
from matchinglaw.theory.quantities import returns

RATIOS = (1 / 8, 1 / 3, 1, 3, 8)


def baited_pairs(total_rate: float, ratios: Sequence[float] = RATIOS) -> list[Concurrent]:
    """Return a matching experiment: pairs of baited arms whose rates have these `ratios`, and sum to `total_rate`."""
    return [Concurrent(Baited(total_rate * each / (1 + each)), Baited(total_rate / (1 + each))) for each in ratios]


def sensitivity(total_rate: float, horizon: float = 0, beta: float = 0, ratios: Sequence[float] = RATIOS) -> float:
    """Return the slope of the generalized matching law through REINFORCE's fixed points.

    The schedules are `baited_pairs(total_rate, ratios)`.

    >>> round(ml.theory.sensitivity(total_rate=0.4, horizon=1), 3)
    0.724
    """
    log_rewards, log_choices = [], []
    for schedule in baited_pairs(total_rate, ratios):
        policy = fixed_point(schedule, horizon, beta)
        incomes = policy * returns(schedule, policy)
        log_rewards.append(np.log(incomes[0] / incomes[1]))
        log_choices.append(np.log(policy[0] / policy[1]))
    slope, _ = np.polyfit(log_rewards, log_choices, deg=1)
    return float(slope)


def trials_to_settle(eta: float, schedule: Concurrent, patience: float = 400) -> int:
    """Return a length of run in which REINFORCE can settle, from 100,000 to 5,000,000 trials.

    Each reward moves the log odds by up to `eta`. This allows enough rewards for those steps to add up to `patience`.
    """
    return int(np.clip(patience / (eta * sum(schedule.rates)), 100_000, 5_000_000))
