"""The ranges within which parameters are estimated."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np

from matchinglaw.checks import declared_limits, unknown
from matchinglaw.learners.base import Learner
from matchinglaw.rules import hints_of

type Ranges = dict[str, tuple[float, float]]
type Free = Mapping[str, tuple[float, float]] | Sequence[str]


class Box:
    """Maps the unit cube to the parameters' ranges.

    A range that runs past 1 is spread evenly in the logarithm if it starts above 0, and otherwise in the inverse
    hyperbolic sine, which is linear near 0. Either way small values, which are the usual ones, get their share.
    `units` has what counts as 1 for the parameters that carry the reward's unit, so that the search ignores that unit.
    """

    def __init__(self, ranges: Ranges, units: Mapping[str, float] | None = None) -> None:
        self.ranges, self.names, self.size = ranges, list(ranges), len(ranges)
        self.units = np.array([(units or {}).get(name, 1.0) for name in ranges])
        self.low, self.high = np.array(list(ranges.values()), dtype=float).reshape(-1, 2).T
        if not (np.isfinite(self.high - self.low) & (self.low < self.high)).all():
            raise ValueError(f"Each range must run from a lower finite number to a higher one, not {ranges}.")
        wide = np.maximum(self.high, -self.low) > self.units
        self.geometric, self.hyperbolic = wide & (self.low > 0), wide & (self.low <= 0)
        self.start = self.warp(self.low)
        self.width = self.warp(self.high) - self.start

    def finer_near_zero(self) -> Box:
        """Return the same ranges for a search. Rates of 0.001 and 0.03 can be different peaks, so spread those too."""
        is_rate = (self.low == 0) & ~self.hyperbolic
        return Box(self.ranges, dict(zip(self.names, np.where(is_rate, self.high / 10, self.units), strict=True)))

    def warp(self, values: np.ndarray) -> np.ndarray:
        values = values / self.units
        warped = np.log(values, out=values.copy(), where=self.geometric)
        return np.arcsinh(values, out=warped, where=self.hyperbolic)

    def places(self, values: np.ndarray) -> np.ndarray:
        return (self.warp(values.clip(self.low, self.high)) - self.start) / self.width

    def values(self, places: np.ndarray) -> np.ndarray:
        values = self.start + places * self.width
        for chosen, unwarp in ((self.geometric, np.exp), (self.hyperbolic, np.sinh)):
            if chosen.any():
                values[..., chosen] = unwarp(values[..., chosen])
        return np.minimum(np.maximum(values * self.units, self.low), self.high)


def reward_unit(rewards: np.ndarray) -> float:
    """Return the size of a large reward, which a rare jackpot does not set."""
    sizes = abs(rewards[rewards != 0])
    return float(np.quantile(sizes, 0.95, method="higher")) if len(sizes) else 1.0


def in_unit(learner: type[Learner], unit: float) -> tuple[Ranges, dict[str, float]]:
    """Return a learner's ranges, and the defaults that must change, for rewards of this size.

    Those that a subclass sets for itself are taken to suit its own rewards.
    """
    author = next(cls for cls in learner.__mro__ if "reward_powers" in vars(cls))
    ranges, defaults = dict(learner.ranges), {}
    for name, power in learner.reward_powers.items() if unit != 1 else ():
        if name in ranges and ranges[name] == vars(author).get("ranges", ranges).get(name):
            ranges[name] = (ranges[name][0] * unit**power, ranges[name][1] * unit**power)
        if hasattr(author, name) and getattr(learner, name) == getattr(author, name):
            defaults[name] = getattr(learner, name) * unit**power
    return ranges, defaults


def box_to_search(
    learner: type[Learner], fixed: Mapping[str, Any], free: Free, unit: float
) -> tuple[Box, dict[str, Any]]:
    """Return the box of the parameters that are to be estimated, and the values that the learner is to be made with."""
    usual, defaults = in_unit(learner, unit)
    valid = [field.name for field in dataclasses.fields(learner)]
    free = [free] if isinstance(free, str) else free
    for name in {*fixed, *free} - set(valid):
        raise unknown(f"parameter of {learner.__name__} called", name, valid)
    if both := fixed.keys() & set(free):
        raise ValueError(f"{min(both)} is in both `fixed` and `free`. Leave it out of one.")
    if not isinstance(free, Mapping):
        free = {name: usual.get(name) or limits_of(learner, name) for name in free}
    ranges = {name: ends for name, ends in (usual | dict(free)).items() if name not in fixed}
    if fixed.get("horizon"):  # REINFORCE has a sharp trace or a discounted one
        ranges.pop("beta", None)
    if not ranges and not fixed:
        raise ValueError(f"{learner.__name__} has no `ranges`, so there is nothing to fit. {remedy(learner, valid)}")
    return Box(ranges, {name: unit**power for name, power in learner.reward_powers.items()}), defaults | dict(fixed)


def remedy(learner: type[Learner], parameters: list[str]) -> str:
    for name in parameters:
        hint = hints_of(learner)[name]
        if hint is float or float in get_args(hint):
            return f"Say what to estimate, as in free={{{name!r}: (0, 1)}}."
    return "It has no parameter for it."


def limits_of(learner: type[Learner], name: str) -> tuple[float, float]:
    """Return the range that a parameter's annotation allows, a little inside any end that it excludes."""
    limits = declared_limits(hints_of(learner)[name])
    low, high = limits.get("ge", limits.get("gt")), limits.get("le", limits.get("lt"))
    if low is None or high is None:
        least = limits["gt"] + 0.001 if "gt" in limits else low
        example = {name: (-5 if least is None else float(least), 5 if high is None else high)}
        raise ValueError(f"{name} has no limits of its own to search within. Give a range, as in free={example}.")
    margin = 1e-6 * (high - low)
    return (low + margin if "gt" in limits else low), (high - margin if "lt" in limits else high)
