"""Where REINFORCE comes to rest: policies whose chosen arms all have the same credit."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from matchinglaw.checks import Whole, check
from matchinglaw.schedules.base import Schedule
from matchinglaw.schedules.concurrent import Concurrent
from matchinglaw.theory.chain import NoSingleSteadyState
from matchinglaw.theory.closed_forms import equalize
from matchinglaw.theory.faces import Face, Stability
from matchinglaw.theory.policies import as_trace
from matchinglaw.theory.quantities import income

MAX_FACES = 4095
SAME_POLICY = 1e-5  # two roots whose probabilities are this close are one fixed point


class FixedPoint(NamedTuple):
    """A `policy` with no drift, and its `income` (NaN if that depends on chance).

    `stability` is "stable", "unstable" or "neutral". A neutral point stands for a continuum of fixed points.
    """

    policy: np.ndarray
    stability: Stability
    income: float


class NoSingleFixedPoint(ValueError):
    """Learning can end in several places, or anywhere on a continuum."""


def fixed_point(schedule: Schedule, horizon: float = 0, beta: float = 0, memory: int = 0) -> np.ndarray:
    """Return the stable fixed point, with one probability for each arm. Raise an error if there is not exactly one.

    `horizon` may be `math.inf`. With `memory=1` the policy has a row for each previous choice.

    >>> ml.theory.fixed_point(ml.Concurrent(ml.Baited(0.3), ml.Baited(0.1)), horizon=1).round(4)
    array([0.6969, 0.3031])
    """
    if type(schedule) is Concurrent and not memory:
        policy, tied = equalize(list(schedule.options), as_trace(horizon, beta))
        if len(tied) > 1:
            raise NoSingleFixedPoint(
                f"There is a continuum of fixed points: arms {tied} pay alike however they are shared."
            )
        return policy
    ends = [point for point in fixed_points(schedule, horizon, beta, memory) if point.stability != "unstable"]
    stabilities = [point.stability for point in ends]
    if stabilities == ["stable"]:
        return ends[0].policy
    how_many = "endlessly many (a continuum of)" if "neutral" in stabilities else f"{len(ends)} stable"
    places = [point.policy.round(4).tolist() for point in ends]
    raise NoSingleFixedPoint(f"There are {how_many} fixed points, at {places}. fixed_points lists them all.")


def fixed_points(schedule: Schedule, horizon: float = 0, beta: float = 0, memory: int = 0) -> list[FixedPoint]:
    """List the fixed points with their stability, including those at which some arms are never chosen.

    The list is complete for independent choices on a concurrent schedule. Otherwise it comes from a numerical search
    of each set of chosen arms, which can miss points that lie very close together.

    >>> for point in ml.theory.fixed_points(ml.SelfControl(), horizon=4):
    ...     print(point.policy, point.stability, round(point.income, 3))
    [1. 0.] unstable 0.3
    [0. 1.] stable 0.7
    """
    trace = as_trace(horizon, beta)
    memory = check("memory", memory, Whole)
    arms = schedule.arms
    # Each memory state may use any set of arms but the empty one. A longer memory gives too many even to count.
    if memory > 2 or (2**arms - 1) ** (arms**memory) > MAX_FACES:
        raise ValueError(
            f"{arms} arms with memory {memory} give (2^{arms} − 1)^({arms}^{memory}) sets of chosen arms to search, "
            f"and the limit is {MAX_FACES:,}. For independent choices on a Concurrent schedule, use fixed_point."
        )
    subsets = [each for size in range(1, arms + 1) for each in itertools.combinations(range(arms), size)]
    shape = (arms,) * (memory + 1)
    found = []
    for chosen in itertools.product(subsets, repeat=arms**memory):
        found += fixed_points_on(Face(schedule, trace, chosen, shape))
    return found


def fixed_points_on(face: Face) -> list[FixedPoint]:
    found: list[FixedPoint] = []
    for place in face.roots():
        policy = face.policy(place)
        if any(abs(policy - other.policy).max() < SAME_POLICY for other in found):
            continue
        found.append(FixedPoint(policy, face.stability(place), income_or_nan(face.schedule, policy)))
        if face.is_on_a_continuum(place):
            break  # one point stands for them all
    return found


def income_or_nan(schedule: Schedule, policy: np.ndarray) -> float:
    try:
        return income(schedule, policy)
    except NoSingleSteadyState:
        return math.nan


def best_policy(schedule: Schedule, memory: int = 0) -> np.ndarray:
    """Return a policy with the highest income among those that remember `memory` choices."""
    # At an endless horizon the drift is the gradient of income, so the best policy is among the fixed points.
    if type(schedule) is Concurrent and not memory:
        policy, _ = equalize(list(schedule.options), as_trace(math.inf, 0))
        return policy
    points = fixed_points(schedule, math.inf, memory=memory)
    return points[np.nanargmax([point.income for point in points])].policy
