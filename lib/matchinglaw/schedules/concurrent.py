"""Baited and unbaited arms, side by side."""

import itertools
import math
from collections.abc import Iterator
from functools import cached_property
from types import SimpleNamespace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, InstanceOf

from matchinglaw.checks import Probability
from matchinglaw.rules import Rng, Rule, State, Variables
from matchinglaw.schedules.base import Outcome, Programme, Schedule


class Arm(Rule):
    """One option of a concurrent schedule."""

    rate: Probability
    holds: ClassVar[bool]


class Baited(Arm):
    """A variable-interval arm: if empty it is baited with probability `rate` before each choice, and the bait stays."""

    holds = True


class Unbaited(Arm):
    """A variable-ratio arm, or Bernoulli bandit arm: each choice pays with probability `rate`."""

    holds = False


def visit(state: State, arm: int, rate: float, holds: bool, chosen: bool, rng: Rng) -> bool:
    """Bait one arm, then tell whether this trial collects a reward from it."""
    baited = rng.flip(rate) | (holds & bool(state.bait[arm]))
    collected = chosen & (state._collects != 0)
    state.bait[arm] = 1.0 if baited & holds & (not collected) else 0.0
    return baited & collected


class Concurrent(Schedule):
    """Two or more arms, of which the agent picks one on each trial.

    >>> ml.Concurrent(ml.Baited(0.1), ml.Unbaited(0.25)).rates
    (0.1, 0.25)
    """

    options: Annotated[tuple[InstanceOf[Arm], ...], Field(min_length=2)]

    def __init__(self, *options: Arm) -> None:
        self._assign(options=options)

    @property
    def arms(self) -> int:
        return len(self.options)

    @cached_property
    def rates(self) -> tuple[float, ...]:
        return tuple(arm.rate for arm in self.options)

    @cached_property
    def holds(self) -> tuple[bool, ...]:
        return tuple(arm.holds for arm in self.options)

    def start(self) -> Variables:
        return {"bait": np.zeros(self.arms)}

    def pay(self, state: State, choice: int, rng: Rng) -> float:
        rewarded = False
        for arm in range(len(state.bait)):
            rewarded |= visit(state, arm, self.rates[arm], self.holds[arm], arm == choice, rng)
        return 1.0 if rewarded else 0.0

    def _programme(self, states: SimpleNamespace) -> Programme:
        return Programme(np.zeros_like(states.trial), self.rates if self._pays_as(Concurrent) else None)

    @property
    def states(self) -> int:
        """One bit for each baited arm."""
        return 2 ** sum(self.holds)

    def outcomes(self, state: int, choice: int) -> Iterator[Outcome]:
        """The arms are independent, so every outcome is one of each arm's own. A choice of −1 collects nothing."""
        by_arm = [list(self._arm_outcomes(state, arm, arm == choice)) for arm in range(self.arms)]
        for joint in itertools.product(*by_arm):
            chances, rewards, bits = zip(*joint, strict=True)
            yield math.prod(chances), sum(rewards), sum(bits)

    def _arm_outcomes(self, state: int, arm: int, chosen: bool) -> Iterator[Outcome]:
        """Yield the probability, the reward and the arm's own bit of the next state, if it is full and if it is not."""
        option = self.options[arm]
        if not (chosen or option.holds):
            yield 1.0, 0.0, 0
            return
        bit = 1 << sum(self.holds[:arm]) if option.holds else 0
        full = 1.0 if state & bit else option.rate
        if full > 0:
            yield (full, 1.0, 0) if chosen else (full, 0.0, bit)
        if full < 1:
            yield 1 - full, 0.0, 0
