"""What LLVM needs if it is to run agents side by side. These settings are global, so they last only for a compile."""

import contextlib
from collections.abc import Iterator
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import cgutils

MOST_ARMS = 64  # beyond this, compiling for many agents at once would take longer than it saves
OUR_UNROLLING, USUAL_UNROLLING = (2600, MOST_ARMS), (300, 2**32 - 1)


@contextlib.contextmanager
def favouring_vectors() -> Iterator[None]:
    """Use this under Numba's lock, so that no other code is compiled meanwhile."""
    usual_addition = cgutils.pointer_add
    cgutils.pointer_add = add_bytes
    limit_unrolling(*OUR_UNROLLING)
    try:
        yield
    finally:
        cgutils.pointer_add = usual_addition
        limit_unrolling(*USUAL_UNROLLING)


def limit_unrolling(instructions: int, steps: int) -> None:
    """Every loop over arms must be unrolled, and LLVM's usual limit is reached at about ten arms."""
    llvm.set_option("", f"-unroll-threshold-aggressive={instructions}")
    llvm.set_option("", f"-unroll-full-max-count={steps}")


def add_bytes(builder: Any, pointer: Any, offset: Any, return_type: Any = None) -> Any:
    """Emit a pointer's move. Older Numbas go by way of an integer, which hides that lanes lie next to each other."""
    distance = cgutils.intp_t(offset) if isinstance(offset, int) else offset
    first_byte = builder.bitcast(pointer, ir.IntType(8).as_pointer())
    return builder.bitcast(builder.gep(first_byte, [distance]), return_type or pointer.type)
