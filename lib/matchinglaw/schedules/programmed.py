"""Arms whose rates are given trial by trial, as an experiment recorded them."""

import numpy as np
from pydantic import InstanceOf

from matchinglaw.rules import Cycle, Rng, State, Variables
from matchinglaw.schedules.base import Schedule
from matchinglaw.schedules.concurrent import visit


class Programmed(Schedule):
    """`table` has shape (trials, 1, arms), and holds the rates. `holds` says which arms are baited.

    `amounts` has what each arm pays for a loss and for a win, shape (trials, 2, arms), or one such row for all trials.
    """

    table: InstanceOf[np.ndarray]
    holds: tuple[bool, ...]
    amounts: InstanceOf[np.ndarray]

    @property
    def arms(self) -> int:
        return self.table.shape[2]

    def start(self) -> Variables:
        return {"bait": np.zeros(self.arms), "row": Cycle(self.table), "_amounts": self.amounts}

    def pay(self, state: State, choice: int, rng: Rng) -> float:
        rewarded = False
        for arm in range(len(state.bait)):
            rewarded |= visit(state, arm, state.row[0, arm], self.holds[arm], arm == choice, rng)
        return state._amounts[state.trial % len(state._amounts), 1 if rewarded else 0, choice]


class ProgrammedOffers(Programmed):
    """Each trial's `table` has a second row, for the arms that are on offer."""

    def _offered(self, state: State) -> np.ndarray:
        return state.row[1]


def programmed(rates: np.ndarray, holds: np.ndarray, amounts: np.ndarray, offered: np.ndarray | None) -> Programmed:
    # Each shape is compiled afresh, so sessions of different lengths are padded to a power of two.
    rows = 1 if (amounts == amounts[0]).all() else 2 ** len(amounts).bit_length()
    amounts = np.resize(amounts, (rows, *amounts.shape[1:]))
    if offered is None:
        return Programmed(rates[:, None], holds.tolist(), amounts)
    return ProgrammedOffers(np.stack([rates, offered], axis=1), holds.tolist(), amounts)
