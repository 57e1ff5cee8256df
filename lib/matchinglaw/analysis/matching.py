"""The generalized matching law: ln(B₁/B₂) = sensitivity × ln(R₁/R₂) + log bias."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from matchinglaw.analysis.contrasts import contrast_table
from matchinglaw.analysis.estimates import Estimate, Undetermined, jackknife
from matchinglaw.checks import unknown
from matchinglaw.data.advice import setting
from matchinglaw.data.cells import codes_of
from matchinglaw.data.counts import COUNTS, read_counts
from matchinglaw.data.sessions import as_trials
from matchinglaw.data.suitability import require_rewards, two_options


@dataclass(frozen=True, repr=False)
class MatchingFit:
    """What `fit_matching` returns. `sensitivity` and `log_bias` (natural log, towards option 1) have intervals.

    `units` holds the counts and log ratios of the units fitted, and `dropped` the number left out for a zero count.
    `all_units` has both.
    `grouping` says what the intervals treat as independent: "subject", "session" or "unit".
    """

    sensitivity: Estimate
    log_bias: Estimate
    units: pd.DataFrame
    dropped: int
    grouping: str
    all_units: pd.DataFrame
    _influences: np.ndarray  # the jackknife's pseudo-values (groups, 2), centred on the two estimates

    def __repr__(self) -> str:
        sizes = f"{len(self.units):,} units, {self.dropped:,} dropped"
        return f"MatchingFit(sensitivity {self.sensitivity}, log bias {self.log_bias}, {sizes})"

    @property
    def subjects(self) -> pd.DataFrame:
        """The same fit for each subject. Where a subject's data cannot determine it, `note` says why."""
        rows = {}
        for name, units in self.all_units.groupby("subject", observed=True):
            try:
                fit, note = fit_units(units), ""
                slope, bias = fit.sensitivity, fit.log_bias
            except Undetermined as reason:
                slope, bias, note = Estimate(math.nan), Estimate(math.nan), str(reason)
            usable = int((units[COUNTS] > 0).all(axis=1).sum())
            estimates = [float(slope), slope.low, slope.high, float(bias), bias.low, bias.high]
            rows[name] = [*estimates, usable, len(units) - usable, note]
        columns = ["sensitivity", "low", "high", "log_bias", "bias_low", "bias_high", "units", "dropped", "note"]
        return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("subject")


@dataclass(frozen=True, repr=False)
class MatchingConditions:
    """What `fit_matching` returns for conditions: `fits` maps each to its `MatchingFit`.

    `contrast` has each later condition's `difference` from each earlier one, as `LearnerFit.contrast` does.
    """

    fits: dict[Any, MatchingFit]
    contrast: pd.DataFrame

    def __repr__(self) -> str:
        return "".join(f"{condition}: {fit}\n" for condition, fit in self.fits.items()) + self.contrast.to_string()

    def __getitem__(self, condition: Any) -> MatchingFit:
        return self.fits[condition]


def fit_matching(
    data: Any,
    unit: str | Sequence[str] = ("subject", "session", "block"),
    pair: Sequence[Any] | None = None,
    by: str | None = None,
) -> Any:
    """Fit the generalized matching law by unweighted least squares, with one point for each unit.

    `data` is trials, counts, a simulated run, or a list of runs on different schedules in which agent i is subject i.
    `unit` names the columns of the trials that define a point; subjects are never merged. With more than two options,
    `pair` names the two to compare. Intervals come from a jackknife over subjects; for one subject, over
    sessions; and for one session, over units. Raises `Undetermined` if no line can be fitted.

    The result is a `MatchingFit` or, if `by` names a column of conditions, `MatchingConditions`.

    >>> schedules = [ml.Concurrent(ml.Baited(rate), ml.Baited(0.4 - rate)) for rate in (0.1, 0.2, 0.3)]
    >>> runs = [ml.simulate(ml.OperantPerceptron(), each, trials=50_000, agents=8).late() for each in schedules]
    >>> round(ml.fit_matching(runs).sensitivity, 1)
    0.5
    """
    if by is not None:
        return fit_conditions(data, unit, pair, by)
    if isinstance(data, list | tuple) and data and hasattr(data[0], "choices"):
        return fit_units(pd.concat([count_run(run, unit, pair) for run in data], ignore_index=True))
    if hasattr(data, "to_trials"):
        return fit_units(count_run(data, unit, pair))
    if isinstance(data, pd.DataFrame) and set(COUNTS) <= set(data):
        return fit_units(data if "empty_rows" in data.attrs else read_counts(data))
    trials = as_trials(data)
    try:
        return fit_units(count_trials(trials, unit, pair))
    except Undetermined as reason:
        if trials["block"].nunique() > 1:
            raise
        raise Undetermined(
            f"{reason} These data have no blocks. If a column marks where the schedule changed, name it, as in "
            f"{setting('block', 'NAME')}, or name those of the rates, as in {setting('rates', ['LEFT', 'RIGHT'])}."
        ) from None


def fit_conditions(data: Any, unit: str | Sequence[str], pair: Sequence[Any] | None, by: str) -> MatchingConditions:
    is_counts = isinstance(data, pd.DataFrame) and set(COUNTS) <= set(data)
    table = data if is_counts else as_trials(data, by)
    if by not in table:
        raise unknown("column", by, table)
    fits, values, errors, freedom = {}, {}, {}, {}
    for condition, rows in table.groupby(by, observed=True):
        try:
            fits[condition] = fit = fit_matching(rows, unit, pair)
        except Undetermined as reason:
            raise Undetermined(f"In condition {condition!r}: {reason}") from None
        # Each subject's influence on the line stands in for its own slope, which it may have too few units to give.
        influences = fit._influences
        subjects = fit.units["subject"].drop_duplicates().sort_values().astype(str)
        by_subject = influences if fit.grouping == "subject" else [influences.mean(axis=0)]
        for subject, row in zip(subjects, by_subject, strict=True):
            key = subject, condition
            values[key], freedom[key] = row, len(influences) - 1
            errors[key] = influences.std(axis=0, ddof=1) / math.sqrt(len(influences))
    index, names = pd.MultiIndex.from_tuples(values), ["sensitivity", "log_bias"]
    estimates, standard_errors = (pd.DataFrame(list(each.values()), index, names) for each in (values, errors))
    return MatchingConditions(fits, contrast_table(estimates, standard_errors, pd.Series(freedom)))


def count_run(run: Any, unit: str | Sequence[str], pair: Sequence[int] | None) -> pd.DataFrame:
    arms = run.choices.shape[2]
    pair = range(arms) if pair is None else pair
    if len(pair) != 2 or len(set(pair) & set(range(arms))) != 2:
        raise ValueError(f"The run has {arms} arms. Name two of them to compare, as in pair=(0, 1).")
    by_block = "block" in ([unit] if isinstance(unit, str) else unit)
    block = run.block_numbers() if by_block else np.zeros(run.choices.shape[:2], dtype=int)
    firsts = np.flatnonzero(np.diff(block, axis=1, prepend=-1))
    both = [each[..., arm].ravel() for each in (run.choices, run.rewards) for arm in pair]
    counts = pd.DataFrame({name: np.add.reduceat(each, firsts) for name, each in zip(COUNTS, both, strict=True)})
    agent = firsts // block.shape[1]
    return counts.assign(subject=(agent + 1).astype(str), block=block.ravel()[firsts] + 1)


def unit_columns(trials: pd.DataFrame, unit: str | Sequence[str]) -> list[str]:
    columns = list(dict.fromkeys(["subject", *([unit] if isinstance(unit, str) else unit)]))
    for name in set(columns) - set(trials):
        raise unknown("column", name, trials)
    return columns


def count_trials(trials: pd.DataFrame, unit: str | Sequence[str], pair: Sequence[Any] | None) -> pd.DataFrame:
    options = trials["choice"].cat.categories.tolist()
    if pair is None:
        two_options(trials, "a matching fit", takes_pair=True)
    elif len(pair) != 2 or len(set(codes_of(pair)) & set(options)) != 2:
        raise ValueError(f"pair must name two of the options {options}, not {pair}.")
    require_rewards(trials, "a matching fit")
    groups = trials.groupby(unit_columns(trials, unit), observed=True, dropna=False)
    number, units = groups.ngroup().to_numpy(), groups.size().index.to_frame(index=False)
    chosen = [(trials["choice"] == option).to_numpy() for option in (options if pair is None else codes_of(pair))]
    return with_counts(units, number, chosen, trials["reward"].to_numpy())


def with_counts(units: pd.DataFrame, number: np.ndarray, chosen: list[np.ndarray], reward: np.ndarray) -> pd.DataFrame:
    """Add each unit's four counts, given every trial's unit number and reward, and where each option was chosen."""
    responses = [np.bincount(number[mask], minlength=len(units)) for mask in chosen]
    reinforcers = [np.bincount(number[mask], reward[mask], len(units)) for mask in chosen]
    return units.assign(**dict(zip(COUNTS, responses + reinforcers, strict=True)))


def fit_units(everything: pd.DataFrame) -> MatchingFit:
    units = everything[(everything[COUNTS] > 0).all(axis=1)]
    x, y = (np.log(units[f"{name}_1"] / units[f"{name}_2"]).to_numpy() for name in ("reinforcers", "responses"))
    if len(units) < 3:
        raise Undetermined(f"A matching fit needs three or more units with no zero count, and there are {len(units)}.")
    grouping, group = independent_groups(units)
    centre = x.mean()
    centred = x - centre

    def sums(values: np.ndarray) -> np.ndarray:
        """Return the sum over all the units, and then with each group left out in turn."""
        by_group = np.bincount(group, values)
        return by_group.sum() - np.append(0, by_group)

    n, sx, sy, sxx, sxy = map(sums, (np.ones(len(x)), centred, y, centred**2, centred * y))
    variation = sxx - sx**2 / n
    if variation.min() < 1e-10 * len(x):
        raise Undetermined("The ratio of reinforcers does not vary enough between units to give a slope.")
    slope = (sxy - sx * sy / n) / variation
    bias = (sy - slope * sx) / n - slope * centre
    units = units.assign(log_reinforcer_ratio=x, log_response_ratio=y)
    sensitivity, log_bias = jackknife(slope[0], slope[1:]), jackknife(bias[0], bias[1:])
    left_out = np.column_stack([slope[1:], bias[1:]])
    influences = [slope[0], bias[0]] - (len(left_out) - 1) * (left_out - left_out.mean(axis=0))
    return MatchingFit(sensitivity, log_bias, units, len(everything) - len(units), grouping, everything, influences)


def independent_groups(table: pd.DataFrame) -> tuple[str, np.ndarray]:
    """Return the coarsest grouping that has more than one group, and each row's group number."""
    for columns in (["subject"], ["subject", "session"]):
        if set(columns) <= set(table):
            group = table.groupby(columns, observed=True).ngroup().to_numpy()
            if group.any():
                return columns[-1], group
    return "unit", np.arange(len(table))
