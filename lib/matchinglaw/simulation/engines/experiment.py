"""Check a learner and a schedule, and lay out their variables for either engine."""

import copy
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from matchinglaw.learners.base import Learner
from matchinglaw.rules import Cycle, Rule, Variables
from matchinglaw.schedules.base import Schedule
from matchinglaw.simulation import loop
from matchinglaw.simulation.engines.layout import Layout
from matchinglaw.simulation.errors import RuleError, explain

ARGUMENTS = {
    "policy": "self, state",
    "learn": "self, state, choice, reward, rng",
    "accepts": "self, state, stimulus",
    "pay": "self, state, choice, rng",
    "offer": "self, state, rng",
    "_offered": "self, state",
}

type Blocks = list[np.ndarray]  # the words of the minds, worlds and random streams, with a column for each agent
type Records = tuple[np.ndarray, np.ndarray]  # of the minds and the worlds, shape (agents, records, words)
type Advance = Callable[[int, int], int]  # plays from one trial towards another, and returns the one to play next
type Begin = Callable[[Callable[[], Blocks], np.ndarray, Records, int], Advance]  # with `Agents.values`, and `every`


class Agents(NamedTuple):
    """Each agent's `number`, which sets its random draws, and its row of `values` for the parameters `names`."""

    numbers: np.ndarray
    names: list[str]
    values: np.ndarray


class Experiment(NamedTuple):
    learner: Learner
    schedule: Schedule
    mind: Layout
    world: Layout
    trials: int

    @property
    def play(self) -> Callable[..., bool]:
        if hasattr(self.schedule, "offer"):
            return loop.offer_trial
        return loop.restricted_trial if hasattr(self.schedule, "_offered") else loop.choice_trial


def methods_of(rule: Rule, schedule: Schedule | None = None) -> list[str]:
    """Return the methods that the loop calls. Those of a learner depend on its `schedule`."""
    if isinstance(rule, Schedule):
        return [name for name in ("pay", "offer", "_offered") if hasattr(rule, name)]
    return ["policy", "learn", "accepts"] if hasattr(schedule, "offer") else ["policy", "learn"]


def set_up(learner: Learner, schedule: Schedule, arms: int, trials: int) -> Experiment:
    if hasattr(schedule, "offer") and not hasattr(learner, "accepts"):
        raise ValueError(
            f"{type(schedule).__name__} shows one stimulus at a time, and {type(learner).__name__} can only choose "
            "among arms. Use a Concurrent schedule, or a Perceptron or Pursuit learner."
        )
    require_methods(learner, methods_of(learner, schedule))
    for part in schedule._family():
        if isinstance(part, Schedule):
            require_methods(part, methods_of(part))
    mind = simulation_layout(learner, arms)
    world = Layout(schedule._title, starting_values(schedule) | {"_collects": True}, schedule._traced)
    return Experiment(learner, schedule, mind, world, trials)


def simulation_layout(learner: Learner, arms: int) -> Layout:
    tally = {"choice_count": np.zeros(arms, dtype=int), "reward_sum": np.zeros(arms), "_offer": np.int64(0)}
    return learner_layout(learner, arms, tally, {})


def replay_layout(learner: Learner, arms: int) -> Layout:
    require_methods(learner, methods_of(learner))
    return learner_layout(learner, arms, {"log_likelihood_": 0.0}, {"_likelihood": 1.0, "_power_of_two_": np.int64(0)})


def learner_layout(learner: Learner, arms: int, first: Variables, last: Variables) -> Layout:
    """Lay a learner's variables out between those that the loop adds. A variable's place seeds its random start."""
    own = starting_values(learner, arms)
    first = first | {"p": np.full(arms, np.nan)}
    if taken := own.keys() & (first | last).keys():
        raise RuleError(f"{learner._title}.start cannot name a variable {min(taken)!r}: the name is taken.")
    variables = first | own | last
    public = [name for name, value in variables.items() if not name.startswith("_") and not isinstance(value, Cycle)]
    return Layout(learner._title, variables, public)


def varied(learner: Learner, names: list[str], values: np.ndarray) -> Learner:
    """Return a copy of a learner in which the parameters `names` have these values."""
    return copy.replace(learner, **dict(zip(names, values.tolist(), strict=True)))


def starting_values(rule: Any, *arguments: int) -> Variables:
    try:
        variables = rule.start(*arguments)
    except (AttributeError, NameError, TypeError, LookupError) as error:
        raise explain(error, rule, None, 0) from None
    if not isinstance(variables, dict):
        raise RuleError(f"{rule._title}.start must return a dict of starting values, not {variables!r}.")
    return variables


def require_methods(rule: Rule, names: list[str]) -> None:
    for name in names:
        code = getattr(inspect.unwrap(getattr(type(rule), name)), "__code__", None)
        if not code or "NotImplementedError" in code.co_names or code.co_argcount != len(ARGUMENTS[name].split()):
            raise RuleError(f"{type(rule).__name__} must define {name}({ARGUMENTS[name]}).")
