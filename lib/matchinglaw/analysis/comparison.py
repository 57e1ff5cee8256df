"""Compare models by how well they predict choices that they were not fitted to."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from matchinglaw import machine
from matchinglaw.analysis.cohort import Cohort, gather
from matchinglaw.analysis.estimates import Estimate, Undetermined, estimate
from matchinglaw.analysis.fitted import LearnerFit, score_table
from matchinglaw.analysis.history import Lags, score_history
from matchinglaw.analysis.likelihood import Fitting, cores_for_each
from matchinglaw.analysis.models import MODELS, STANDARD, HistoryRegression, Model
from matchinglaw.analysis.suitability import Unsuitable
from matchinglaw.checks import Several, Whole, check, unknown
from matchinglaw.learners.base import Learner

FEWEST_TRIALS = 20
ENOUGH_FOR_EXTRAS = 2_000  # trials from a subject


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """What `compare` returns. `scores` has a row for each model, best first, and these columns:

    - `parameters` for each subject, and the total `held_out` log likelihood;
    - its `difference` from the best model's, per trial, with the `low` and `high` ends of a paired 95% interval;
    - the number of subjects that it `wins`, and the total `log_likelihood`, `aic` and `bic` of its fit to all trials.

    `by_subject` has each subject's held-out scores, `fits` each learner's `LearnerFit`, and `skipped` the reason why a
    model could not take these data. The intervals treat each `grouping` as independent.
    """

    scores: pd.DataFrame
    by_subject: pd.DataFrame
    fits: dict[str, LearnerFit]
    skipped: dict[str, str]
    grouping: str
    _per_trial: pd.DataFrame

    def __repr__(self) -> str:
        skipped = "".join(f"\nSkipped {name}: {reason}" for name, reason in self.skipped.items())
        return f"{self.scores.iloc[:, :6].round(4).round({'held_out': 1}).to_string()}\n{self.verdict}{skipped}"

    def difference(self, name: str, other: str) -> Estimate:
        """Return how much better one model predicts than another, in held-out log likelihood per trial."""
        for each in {name, other} - set(self._per_trial):
            raise unknown("model called", each, self._per_trial)
        return estimate(self._per_trial[name] - self._per_trial[other])

    @property
    def contenders(self) -> list[str]:
        """The best model, and those that are not clearly behind it."""
        return self.scores.index[self.scores["high"] >= -1e-6].tolist()

    @property
    def winner(self) -> str | None:
        """The model that clearly beats every other, or None."""
        best, *close = self.contenders
        return best if len(self.scores) > 1 and not close else None

    @property
    def verdict(self) -> str:
        best, *close = self.contenders
        if len(self.scores) == 1:
            return f"Only {best} was fitted, so there is nothing to compare."
        if close:
            return f"There is no clear winner: {best} scores highest, but not clearly above {'; '.join(close)}."
        second = self.scores.index[1]
        return f"The clear winner is {best}, which leads {second} by {self.difference(best, second)} per trial."


def compare(
    trials: Any,
    models: Mapping[str, Any] | Sequence[str] | None = None,
    *,
    folds: int = 5,
    by: str | None = None,
    seed: int = 0,
) -> Comparison:
    """Fit several models to each subject, and score each on held-out trials. `folds` and `by` are as in `fit_learner`.

    `models` maps each name to a class of learner, a `Model` or a `HistoryRegression`. Or it lists names in `MODELS`: by
    default, the standard rivals. If most subjects have fewer than 2,000 trials, those include every rule's plain form,
    since extras can then cost more than they earn. `seed` sets the guesses of the search.

    >>> task = ml.Drifting(ml.Unbaited(0.5), ml.Unbaited(0.5), step=0.05)
    >>> run = ml.simulate(ml.QLearner(0.3, 5.0), task, trials=1_000, agents=8, record_every=1)
    >>> ml.compare(run, ["REINFORCE", "Q-learning", "history regression"]).winner
    'Q-learning'
    """
    folds, seed = check("folds", folds, Several), check("seed", seed, Whole)
    cohort = gather(trials, folds, by=by)
    if (longest := cohort.choices.max()) < FEWEST_TRIALS:
        raise Undetermined(f"A comparison needs {FEWEST_TRIALS} trials from a subject, and the most is {longest}.")
    if not isinstance(models, Mapping):
        standard = list(MODELS) if np.median(cohort.choices) < ENOUGH_FOR_EXTRAS else STANDARD
        names = standard if models is None else models
        models = named([names] if isinstance(names, str) else names)
    chosen = {name: as_model(name, each) for name, each in models.items()}
    entries, skipped = enter_all(chosen, cohort, folds, seed)
    if not entries:
        raise Unsuitable(next(iter(skipped.values()), "There are no models to compare."))
    return summarize(cohort, entries, skipped)


class Entry(NamedTuple):
    """One model's number of parameters, its scores by subject and by part, and its fit if it is a learner."""

    size: int
    scores: pd.DataFrame
    held_out_parts: np.ndarray
    fit: LearnerFit | None


def enter_all(
    models: dict[str, Model | HistoryRegression], cohort: Cohort, folds: int, seed: int
) -> tuple[dict[str, Entry], dict[str, str]]:
    """Return the entries, and why any model has none. Each learner is fitted while the next is being compiled."""
    entries, skipped = {}, {}
    learners = {name: model for name, model in models.items() if isinstance(model, Model)}
    lags = {name: check("lags", each.lags, Lags) for name, each in models.items() if not isinstance(each, Model)}
    with machine.thread_pool() as pool:
        waiting, cores_each = {}, cores_for_each(len(learners))
        for name, model in machine.progress(learners.items(), "model"):
            try:
                waiting[name] = Fitting(model, cohort).begin(pool, cores_each, seed, folds)
            except Unsuitable as reason:
                skipped[name] = str(reason)
        for name, finish in machine.progress(waiting.items(), "fit"):
            fit = finish()
            entries[name] = Entry(len(fit.ranges), fit.scores, fit._held_out_parts, fit)
    for name in lags:  # afterwards, since the threads of NumPy's matrix products crawl while the cores are busy
        try:
            log_likelihoods, size, parts = score_history(cohort, lags[name])
            entries[name] = Entry(size, score_table(cohort, log_likelihoods, size, parts), parts, None)
        except Unsuitable as reason:
            skipped[name] = str(reason)
    return {name: entries[name] for name in models if name in entries}, skipped


def named(names: Sequence[str]) -> dict[str, Model | HistoryRegression]:
    known = {name.casefold(): name for name in MODELS}
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"A list of models holds names. Give your own in a mapping, as in {{'mine': {name!r}}}.")
        if name.casefold() not in known:
            raise unknown("model called", name, MODELS)
    return {known[name.casefold()]: MODELS[known[name.casefold()]] for name in names}


def as_model(name: str, given: Any) -> Model | HistoryRegression:
    if isinstance(given, str):
        (standard,) = named([given]).values()
        return standard
    model = Model(given) if isinstance(given, type) else given
    is_learner = isinstance(model, Model) and isinstance(model.learner, type) and issubclass(model.learner, Learner)
    if not (is_learner or isinstance(model, HistoryRegression)):
        raise TypeError(f"{name!r} must be a class such as QLearner, a Model or a HistoryRegression(), not {given!r}.")
    return model


def summarize(cohort: Cohort, entries: dict[str, Entry], skipped: dict[str, str]) -> Comparison:
    by_subject = pd.DataFrame({name: entry.scores["held_out"] for name, entry in entries.items()})
    by_subject = by_subject.groupby(level="subject", sort=False).sum()
    best_first = by_subject.sum().sort_values(ascending=False, kind="stable").index
    by_subject = by_subject[best_first]
    if len(by_subject) > 1:
        grouping, units = "subject", by_subject
    else:
        grouping = "stretch of trials"
        by_part = pd.DataFrame({name: entries[name].held_out_parts[cohort.fold >= 0] for name in best_first})
        units = by_part.groupby(cohort.stretch).sum()
    per_trial = units * len(units) / cohort.choices.sum()  # so that the mean over units is the score per trial
    winners = by_subject.idxmax(axis=1)
    rows = {}
    for name in best_first:
        behind = estimate(per_trial[name] - per_trial[best_first[0]])
        rows[name] = {
            "parameters": entries[name].size,
            "held_out": by_subject[name].sum(),
            "difference": float(behind),
            "low": behind.low,
            "high": behind.high,
            "wins": (winners == name).sum(),
            **entries[name].scores[["log_likelihood", "aic", "bic"]].sum(),
        }
    scores = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
    fits = {name: entry.fit for name, entry in entries.items() if entry.fit}
    return Comparison(scores, by_subject, fits, skipped, grouping, per_trial)
