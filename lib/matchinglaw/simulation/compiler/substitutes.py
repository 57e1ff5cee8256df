"""What compiled code calls in place of some plain functions."""

import math
from typing import Any

import numpy as np

from matchinglaw import rules
from matchinglaw.rules import State
from matchinglaw.simulation import primitives
from matchinglaw.simulation.compiler import lanes, numerics
from matchinglaw.simulation.compiler.lanes import block_in
from matchinglaw.simulation.errors import METHODS
from matchinglaw.simulation.setup import NO_FAULT

KINDS = len(METHODS)


def as_arm(number: int) -> int:
    return number


def result(value: Any, method: int) -> float:
    return value


def demand(holds: bool, mind: State, method: int, value: Any) -> None:
    """Note the first fault. Raising an error here would stop the agents from running side by side."""
    if len(mind._fault):
        mind._fault[0] = min(mind._fault[0], NO_FAULT if holds else mind.trial * KINDS + method)


def keep_record(state: State, records: np.ndarray, record: int) -> None:
    block = block_in(state)
    if records.shape[1]:
        for lane in range(len(records)):
            for slot in range(records.shape[2]):
                records[lane, record, slot] = block[slot, lane]


def restart(state: State, fresh: np.ndarray) -> None:
    block = block_in(state)
    for slot in range(len(fresh)):
        for lane in range(lanes.LANES):
            block[slot, lane] = fresh[slot, lane]


SUBSTITUTES: dict[Any, Any] = {
    math.exp: numerics.exp,
    rules.log_of_fraction: numerics.log_of_fraction,
    rules.cosine_of_turn: numerics.cosine_of_turn,
    primitives.each_agent: lanes.each_lane,
    primitives.as_arm: as_arm,
    primitives.result: result,
    primitives.demand: demand,
    primitives.keep_record: keep_record,
    primitives.restart: restart,
}
