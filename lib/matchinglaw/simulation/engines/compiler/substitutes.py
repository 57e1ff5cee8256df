"""What compiled code calls in place of some plain functions."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from matchinglaw import rules
from matchinglaw.rules import State
from matchinglaw.simulation import primitives
from matchinglaw.simulation.engines.compiler import lanes, numerics
from matchinglaw.simulation.engines.compiler.doubts import doubt_if
from matchinglaw.simulation.engines.compiler.kinds import is_number
from matchinglaw.simulation.engines.compiler.lanes import block_in


@intrinsic
def as_arm(_: Any, number: Any) -> Any:
    """Return an arm's number, and tell LLVM that it is not negative."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.assume(builder.icmp_signed(">=", arguments[0], lanes.WORD(0)))
        return arguments[0]

    return types.int64(types.int64), emit


@intrinsic
def result(_: Any, value: Any, method: Any) -> Any:
    """Return what a method gave. Anything but a finite number is left for plain Python to explain."""
    is_whole = isinstance(value, types.Integer)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if not is_number(value):
            doubt_if(builder, cgutils.true_bit)
            return context.get_constant(types.float64, 0)
        number = context.cast(builder, arguments[0], value, signature.return_type)
        if not is_whole:
            size = builder.call(builder.module.declare_intrinsic("llvm.fabs", [number.type]), [number])
            doubt_if(builder, builder.fcmp_unordered("==", size, number.type(math.inf)))
        return number

    return (types.int64 if is_whole else types.float64)(value, method), emit


@intrinsic
def demand(_: Any, holds: Any, method: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        doubt_if(builder, builder.not_(arguments[0]))
        return context.get_dummy_value()

    return types.none(types.boolean, method, value), emit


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


def guarded_sum(values: Iterable[Any], start: Any = 0) -> Any:
    """Python's `sum`. Unlike the others this is compiled as part of the rule, so that it cannot overflow unseen."""
    total = start
    for value in values:
        total = total + value
    return total


SUBSTITUTES: dict[Any, Any] = {
    math.exp: numerics.exp,
    rules.log_of_fraction: numerics.log_of_fraction,
    rules.cosine_of_turn: numerics.cosine_of_turn,
    primitives.each_agent: lanes.each_lane,
    primitives.split_power: numerics.split_power,
    primitives.as_arm: as_arm,
    primitives.result: result,
    primitives.demand: demand,
    primitives.keep_record: keep_record,
    primitives.restart: restart,
}
