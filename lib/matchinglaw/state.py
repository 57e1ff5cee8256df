"""One agent's variables in plain Python. What a rule does to these is what the rule means."""

from numbers import Real
from typing import Any

import numpy as np

from matchinglaw.rules import Cycle, Uniform, Variables

NUMERIC = (int, float, list, tuple, np.ndarray, np.generic)  # what may hold numbers


def as_numbers(value: Any) -> np.ndarray | None:
    """Return a starting value as an array, or None. Only NumPy's own types are whole: a 0 must be able to hold 0.5."""
    if isinstance(value, Uniform):
        return np.full(value.size, (value.low + value.high) / 2)
    if isinstance(value, Cycle):
        return np.array(value.rows, dtype=float, ndmin=1)
    if not isinstance(value, NUMERIC):
        return None
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        return None
    if array.dtype.kind == "f" or not isinstance(value, np.ndarray | np.generic):
        return array.astype(float)
    keeps_its_type = array.dtype == np.uint64 or (array.dtype == bool and array.ndim > 0)
    return array.astype(array.dtype if keeps_its_type else np.int64)


def require_whole(name: str, value: Any) -> None:
    if not isinstance(value, int | np.integer) and (np.asarray(value, dtype=float) % 1 != 0).any():
        raise ValueError(
            f"{name!r} starts as whole numbers, so it cannot hold {value}. "
            "Start it with a decimal point, as in np.full(arms, 0.0)."
        )


class WholeNumbers(np.ndarray):
    """An array that refuses a fraction, where NumPy would drop it without a word."""

    name = ""

    def __array_finalize__(self, original: Any) -> None:
        self.name = getattr(original, "name", "")

    def __array_wrap__(self, array: np.ndarray, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    def __setitem__(self, index: Any, value: Any) -> None:
        if self.dtype.kind != "f":
            require_whole(self.name, value)
        super().__setitem__(index, value)


class PlainState:
    """Variables as attributes. Each keeps the shape that it started with, and none can be added.

    `values` gives the array from which each variable starts. By default it comes from the declaration.
    """

    trial: int

    def __init__(self, declared: Variables, values: dict[str, Any] | None = None) -> None:
        starts: dict[str, Any] = values or {name: as_numbers(value) for name, value in declared.items()}
        cycles = {name: (starts.pop(name), each.every) for name, each in declared.items() if isinstance(each, Cycle)}
        vars(self).update({"trial": 0, "__starts__": starts, "__cycles__": cycles})
        for name, start in starts.items():
            if start.ndim:
                setattr(self, name, start)
            elif isinstance(declared[name], int) and float(start).is_integer():
                setattr(self, name, int(start))  # a Python 0 stays whole until it is given a fraction, as anywhere else
            else:
                setattr(self, name, start.item())

    def __repr__(self) -> str:
        shown = [f"{name}={value!r}" for name, value in vars(self).items() if not name.startswith("_")]
        return f"state({', '.join(shown)})"

    def __getattr__(self, name: str) -> Any:
        table, row = self.__row(name)
        return table[row]

    def __setattr__(self, name: str, value: Any) -> None:
        start = self.__starts__.get(name)
        if start is None:
            table, row = self.__row(name)
            table[row] = fitted(name, value, table[0])
        elif type(value) is float and start.dtype == float and not start.ndim:  # the usual case, kept quick
            vars(self)[name] = value
        else:
            vars(self)[name] = fitted(name, value, start)

    def __row(self, name: str) -> tuple[np.ndarray, int]:
        if name not in vars(self).get("__cycles__", {}):
            raise AttributeError(f"{name!r} is not a variable named by start().", name=name, obj=self)
        table, every = self.__cycles__[name]
        return table, self.trial // every % len(table) if every else 0


def fitted(name: str, value: Any, start: Any) -> Any:
    """Return a value in the form of the variable that is to hold it."""
    is_number = isinstance(value, Real | np.bool_)
    is_array = isinstance(value, np.ndarray | list | tuple)
    fits = np.shape(value) == start.shape if is_array else is_number and not start.ndim
    if not fits:
        form = f"an array of shape {start.shape}" if start.ndim else "a number"
        raise ValueError(f"{name!r} starts as {form}, so it cannot become {value!r}.")
    if not start.ndim:
        return as_python_number(name, value, start.dtype == float)
    if start.dtype == float:
        return np.asarray(value, dtype=float)
    require_whole(name, value)
    whole = np.asanyarray(value, dtype=start.dtype).view(WholeNumbers)
    whole.name = name
    return whole


def as_python_number(name: str, value: Any, may_be_float: bool) -> int | float:
    """Return a number as it would be if read back from eight bytes, so that a run can pass between the engines."""
    if may_be_float:
        return (
            int(value) if isinstance(value, int | np.integer | np.bool_) and abs(int(value)) <= 2**53 else float(value)
        )
    require_whole(name, value)
    if not -(2**63) <= int(value) < 2**64:
        raise ValueError(f"{name!r} starts as a whole number of 64 bits, so it cannot hold {value}.")
    return int(value)


def move_to(state: PlainState, trial: Any) -> None:
    vars(state)["trial"] = trial


def whole_of(state: PlainState, name: str) -> Any:
    """Return a variable or, for a cycle, all its rows."""
    return state.__cycles__[name][0] if name in state.__cycles__ else getattr(state, name)
