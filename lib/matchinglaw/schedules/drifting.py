"""Arms whose rates wander."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from matchinglaw.checks import NonNegative, Probability
from matchinglaw.rules import Rng, State, Variables
from matchinglaw.schedules.base import Programme
from matchinglaw.schedules.concurrent import Arm, Concurrent, visit


class Drifting(Concurrent):
    """Concurrent arms whose rates each take a random walk from the given ones, and bounce off the `bounds`.

    `step` is the standard deviation of one trial's change. Each agent has a walk of its own. There is no exact theory.

    >>> task = ml.Drifting(ml.Unbaited(0.5), ml.Unbaited(0.5), step=0.025, bounds=(0.25, 0.75))
    >>> rates = ml.simulate(ml.QLearner(), task, trials=5_000, record_every=1).rates
    >>> print(rates.min().round(2), rates.max().round(2))
    0.25 0.75
    """

    step: NonNegative
    bounds: tuple[Probability, Probability]

    def __init__(self, *options: Arm, step: float, bounds: tuple[float, float] = (0.0, 1.0)) -> None:
        self._assign(options=options, step=step, bounds=bounds)
        low, high = self.bounds
        if not (low < high and low <= min(self.rates) and max(self.rates) <= high):
            raise ValueError(f"bounds must run upwards and hold the starting rates {self.rates}, not {bounds}.")

    def start(self) -> Variables:
        return super().start() | {"_walked": np.zeros(self.arms)}

    def bounce(self, rate: Any) -> Any:
        """Fold a free walk back between the bounds."""
        low, width = self.bounds[0], self.bounds[1] - self.bounds[0]
        round_trips = np.floor((rate - low) / (2 * width))
        travelled = rate - low - 2 * width * round_trips
        return low + width - np.abs(travelled - width)

    def pay(self, state: State, choice: int, rng: Rng) -> float:
        rewarded = False
        for arm in range(len(state.bait)):
            if state.trial > 0:
                state._walked[arm] += rng.normal(0.0, self.step)
            rate = self.bounce(self.rates[arm] + state._walked[arm])
            rewarded |= visit(state, arm, rate, self.holds[arm], arm == choice, rng)
        return 1.0 if rewarded else 0.0

    @property
    def _traced(self) -> list[str]:
        return ["_walked"]

    def _programme(self, states: SimpleNamespace) -> Programme:
        rates = self.bounce(self.rates + states._walked).clip(*self.bounds) if self._pays_as(Drifting) else None
        return Programme(np.zeros_like(states.trial), rates)
