"""Differences between conditions, paired or not as the design requires."""

import itertools
import math
from typing import Any, NamedTuple

import pandas as pd

from matchinglaw.analysis.estimates import Estimate, estimate, with_error

COLUMNS = ["parameter", "condition", "against", "difference", "low", "high", "design", "subjects"]


class Summary(NamedTuple):
    value: float
    error: float
    freedom: float


def contrast_table(values: pd.DataFrame, errors: pd.DataFrame, freedom: pd.Series | None = None) -> pd.DataFrame:
    """Contrast each column of `values`, which are indexed by subject and condition. `errors` serve a lone subject."""

    def alone(name: str, key: tuple[Any, Any]) -> Summary:
        return Summary(values[name][key], errors[name][key], 1e9 if freedom is None else freedom[key])

    rows = []
    for name, (earlier, later) in itertools.product(values, pairs_of(values.index.get_level_values(1))):
        first, second = (values[name].xs(each, level=1).dropna() for each in (earlier, later))
        in_both, in_either = first.index.intersection(second.index), first.index.union(second.index)
        if len(first) == len(second) == 1:
            design, count = "single subjects", len(in_either)
            difference = welch(alone(name, (first.index[0], earlier)), alone(name, (second.index[0], later)))
        elif len(in_both) >= max(2, len(in_either) / 2):
            design, count = "paired", len(in_both)
            difference = estimate(second[in_both] - first[in_both])
        else:  # the few who had both conditions would make the groups dependent
            design, count = "unpaired", len(in_either) - len(in_both)
            difference = welch(mean_of(first.drop(in_both)), mean_of(second.drop(in_both)))
        rows.append((name, later, earlier, float(difference), difference.low, difference.high, design, count))
    return pd.DataFrame(rows, columns=COLUMNS).set_index("parameter")


def pairs_of(conditions: pd.Index) -> list[tuple[Any, Any]]:
    return list(itertools.combinations(conditions.unique().sort_values(), 2))


def mean_of(values: pd.Series) -> Summary:
    return Summary(values.mean(), values.sem(), len(values) - 1)


def welch(first: Summary, second: Summary) -> Estimate:
    """Return the second value less the first. The interval is NaN if either has no error."""
    difference = second.value - first.value
    variance = first.error**2 + second.error**2
    if not variance > 0:
        return with_error(difference, variance, 1)
    freedom = variance**2 / (first.error**4 / first.freedom + second.error**4 / second.freedom)
    return with_error(difference, math.sqrt(variance), freedom)
