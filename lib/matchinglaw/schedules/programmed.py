"""Arms whose rates are given trial by trial, as an experiment recorded them."""

import numpy as np
from pydantic import InstanceOf

from matchinglaw.checks import Number
from matchinglaw.rules import Cycle, Rng, State, Variables
from matchinglaw.schedules.base import Schedule
from matchinglaw.schedules.concurrent import visit


class Programmed(Schedule):
    """`table` has a row of rates for each trial. A trial pays `win` if it collects a reward, and otherwise `loss`."""

    table: InstanceOf[np.ndarray]
    baited: bool
    win: Number = 1.0
    loss: Number = 0.0

    @property
    def arms(self) -> int:
        return self.table.shape[1]

    def start(self) -> Variables:
        return {"bait": np.zeros(self.arms), "rates": Cycle(self.table)}

    def pay(self, state: State, choice: int, rng: Rng) -> float:
        rewarded = False
        for arm in range(len(state.bait)):
            rewarded |= visit(state, arm, state.rates[arm], bool(self.baited), arm == choice, rng)
        return self.win if rewarded else self.loss
