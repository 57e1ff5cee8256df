"""Returns, incomes and drifts of a given policy: by formula where there is one, otherwise by the solver."""

import math

import numpy as np

from matchinglaw.checks import Whole, check
from matchinglaw.schedules.base import Schedule
from matchinglaw.schedules.concurrent import Concurrent
from matchinglaw.schedules.self_control import SelfControl
from matchinglaw.theory.chain import Solution
from matchinglaw.theory.closed_forms import ClosedForm
from matchinglaw.theory.policies import Evaluation, Policy, Trace, as_controller, as_trace


def evaluate(schedule: Schedule, policy: Policy) -> tuple[Evaluation, tuple[int, ...]]:
    """Return the policy's long run, and the shape that results for it should have."""
    controller, shape = as_controller(policy, schedule.arms)
    # A subclass may pay differently, so only these exact types use the formulas.
    if len(controller.probabilities) == 1 and (type(schedule) is Concurrent or type(schedule) is SelfControl):
        return ClosedForm(schedule, controller.probabilities[0]), shape
    return Solution(schedule, controller), shape


def returns(schedule: Schedule, policy: Policy) -> np.ndarray:
    """Return each arm's expected reward when it is chosen, R; for a policy with memory, in each memory state.

    >>> ml.theory.returns(ml.Concurrent(ml.Baited(0.1), ml.Unbaited(0.25)), [1 / 3, 2 / 3])
    array([0.25, 0.25])
    """
    return credit(schedule, policy)


def income(schedule: Schedule, policy: Policy) -> float:
    """Return the expected reward per trial."""
    evaluation, _ = evaluate(schedule, policy)
    return float(evaluation.incomes.sum())


def marginal_incomes(schedule: Schedule, policy: Policy) -> np.ndarray:
    """Return what one more choice of each arm adds to all rewards, then and later: the credit at an endless horizon."""
    return credit(schedule, policy, horizon=math.inf)


def credit(schedule: Schedule, policy: Policy, horizon: float = 0, beta: float = 0) -> np.ndarray:
    """Return each arm's credit m: its return, plus the effect of choosing it on the rewards within the horizon.

    REINFORCE moves towards the arms with more credit. Only the differences between arms have meaning.
    """
    evaluation, shape = evaluate(schedule, policy)
    return evaluation.credit(as_trace(horizon, beta)).reshape(shape)


def drift(schedule: Schedule, policy: Policy, horizon: float = 0, beta: float = 0) -> np.ndarray:
    """Return the mean of reward × trace, ⟨h ê⟩, for each arm's log odds. η times this is the mean update.

    >>> schedule = ml.Concurrent(ml.Baited(0.1), ml.Unbaited(0.25))
    >>> ml.theory.drift(schedule, [0.25, 0.75], beta=0.9).round(4)
    array([-0.0189,  0.0189])
    """
    evaluation, shape = evaluate(schedule, policy)
    return evaluation.drift(evaluation.credit(as_trace(horizon, beta))).reshape(shape)


def gradient(schedule: Schedule, policy: Policy) -> np.ndarray:
    """Return the derivative of income with respect to each arm's log odds."""
    return drift(schedule, policy, horizon=math.inf)


def lag_terms(schedule: Schedule, policy: Policy, lags: int) -> np.ndarray:
    """Return ⟨h_t e_{t−k}⟩ for k from 0 to `lags`, along the first axis. The drift is their weighted sum."""
    evaluation, shape = evaluate(schedule, policy)
    lags = check("lags", lags, Whole)
    if isinstance(evaluation, Solution):
        return evaluation.lag_terms(lags).reshape(-1, *shape)
    # The drift at horizon k is the sum of the terms up to k, so the terms are the differences between drifts.
    drifts = [evaluation.drift(evaluation.credit(Trace(horizon, beta=1.0))) for horizon in range(lags + 1)]
    return np.diff(drifts, axis=0, prepend=0).reshape(-1, *shape)
