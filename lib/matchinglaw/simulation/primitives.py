"""What the trial loop asks of an engine, as plain Python answers it for one agent."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from matchinglaw.rules import State
from matchinglaw.simulation.errors import Fault
from matchinglaw.state import PlainState, move_to


class Arm(int):
    """An arm's number. Comparing it with a name is an error, since the answer would always be no."""

    __hash__ = int.__hash__

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str):
            raise TypeError(f"arms are numbered from 0, so a choice is never {other!r}. Compare it with a number.")
        return int(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other


def as_arm(number: int) -> int:
    return Arm(number)


def each_agent(step: Callable[..., None], trial: int, arguments: tuple[Any, ...]) -> None:
    """Take one step of a trial. Compiled, this takes it for many agents side by side."""
    for argument in arguments:
        if type(argument) is PlainState:
            move_to(argument, trial)
    step(*arguments)


def result(value: Any, method: int) -> float:
    """Return what a method gave, which must be a finite number."""
    if not (isinstance(value, float | Real | np.bool_) and math.isfinite(value)):
        raise Fault(method, value)
    return float(value)


def demand(holds: bool, method: int, value: Any) -> None:
    """Stop unless what a method gave is possible."""
    if not holds:
        raise Fault(method, value)


def split_power(positive: float) -> tuple[float, int]:
    """Return a number from ½ to 1, and the power of two that makes it the one given."""
    return math.frexp(positive)


def keep_record(state: State, records: np.ndarray, record: int) -> None:
    if records.size:
        state.__layout__.pack(state, records[0, record])


def restart(state: State, fresh: np.ndarray) -> None:
    state.__dict__.update(vars(state.__layout__.unpack(fresh[:, 0])))
