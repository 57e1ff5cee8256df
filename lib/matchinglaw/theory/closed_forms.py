"""Formulas for independent choices on concurrent and self-control schedules. The book derives them."""

import numpy as np
from scipy.optimize import brentq

from matchinglaw.schedules.concurrent import Arm, Concurrent
from matchinglaw.schedules.self_control import SelfControl
from matchinglaw.theory.policies import Evaluation, Trace


def arm_credit(arm: Arm, p: float, trace: Trace) -> float:
    """Return an arm's credit m when it is chosen with probability p. At horizon 0 this is its return R."""
    if is_flat(arm):
        return arm.rate
    # ρ = (1 − λ)(1 − p) is the chance that a trial neither baits the arm nor chooses it.
    refresh = arm.rate + p - arm.rate * p  # 1 − ρ
    paid = arm.rate / refresh  # R
    # Choosing now lowers the arm's income k trials later by λ(1 − R)ρᵏ⁻¹, and the trace gives that the weight βᵏ.
    first_loss = arm.rate * (1 - paid)
    ratio = trace.beta * (1 - refresh)  # βρ
    one_less_ratio = 1 - trace.beta + trace.beta * refresh  # in this form it stays accurate when βρ is near 1
    geometric_sum = trace.beta * (1 - ratio**trace.horizon) / one_less_ratio
    return paid - first_loss * geometric_sum


def is_flat(arm: Arm) -> bool:
    """Tell whether an arm's credit is the same however often it is chosen. Otherwise it falls."""
    return not arm.holds or arm.rate in (0, 1)


def self_control_credits(schedule: SelfControl, prudent_share: float, trace: Trace) -> list[float]:
    """Return the credits of the tempting arm and the prudent one."""
    # A prudent choice adds gain / window to each of the next `window` rewards. The trace may reach only some of them.
    lags = np.arange(1, min(trace.horizon, schedule.window) + 1)
    share_felt = np.sum(trace.beta**lags) / schedule.window
    return [schedule.payoff(0, prudent_share), schedule.payoff(1, prudent_share) + schedule.gain * share_felt]


class ClosedForm(Evaluation):
    """Independent choices with probabilities `p`, which is a policy with one memory state."""

    def __init__(self, schedule: Concurrent | SelfControl, p: np.ndarray) -> None:
        self.schedule = schedule
        self.probabilities = p[None]
        self.occupancy = np.ones(1)
        self.payoffs = self.credit(Trace(horizon=0, beta=1.0))

    def credit(self, trace: Trace) -> np.ndarray:
        shares = self.probabilities[0].tolist()
        if isinstance(self.schedule, Concurrent):
            credits = [arm_credit(arm, p, trace) for arm, p in zip(self.schedule.options, shares, strict=True)]
        else:
            credits = self_control_credits(self.schedule, shares[1], trace)
        return np.array([credits])


def equalize(arms: list[Arm], trace: Trace) -> tuple[np.ndarray, list[int]]:
    """Share out choices so that chosen arms have equal credit and no unchosen arm has more.

    Also return the flat arms that are chosen. If there are several, any split among them would do as well.
    """

    def demand(level: float) -> np.ndarray:
        """Return the share that each arm takes before its credit falls to `level`."""
        return np.array([0.0 if is_flat(arm) else share_at(arm, level, trace) for arm in arms])

    # The common credit is no lower than that of any arm chosen all the time.
    floor = max(arm_credit(arm, 1.0, trace) for arm in arms)
    shares = demand(floor)
    flat = [index for index, arm in enumerate(arms) if is_flat(arm) and arm.rate == floor]
    if shares.sum() < 1 and flat:  # the best flat arms take what the others leave
        shares[flat] = (1 - shares.sum()) / len(flat)
        return shares, flat
    if shares.sum() > 1:  # raise the level until the shares fit; with so small an xtol, to the last digit
        level = brentq(lambda level: demand(level).sum() - 1, floor, 1, xtol=1e-300)
        shares = demand(level)
    return shares / shares.sum(), []


def share_at(arm: Arm, level: float, trace: Trace) -> float:
    """Return the share of choices that brings a baited arm's credit down to `level`, or 1 if none does."""
    if arm_credit(arm, 1.0, trace) >= level:
        return 1.0
    return brentq(lambda p: arm_credit(arm, p, trace) - level, 0, 1, xtol=1e-16)
