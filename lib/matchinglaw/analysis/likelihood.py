"""Fit learners to observed choices."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from matchinglaw import machine
from matchinglaw.analysis.box import Box, Free, box_to_search, reward_unit
from matchinglaw.analysis.cohort import Cohort, gather
from matchinglaw.analysis.fitted import LearnerFit, score_table
from matchinglaw.analysis.held_out import score_held_out
from matchinglaw.analysis.hessian import standard_errors
from matchinglaw.analysis.hierarchy import pool_partially
from matchinglaw.analysis.models import Model
from matchinglaw.analysis.search import Search
from matchinglaw.analysis.suitability import require_rewards
from matchinglaw.checks import Count, Several, Whole, check
from matchinglaw.learners.base import Learner
from matchinglaw.simulation.errors import briefly
from matchinglaw.simulation.replay import Replay

Folds = Several | Literal[0]
LARGEST_GROUP = 64


def fit_learner(
    learner: type[Learner],
    trials: Any,
    *,
    fixed: Mapping[str, Any] | None = None,
    free: Free | None = None,
    starts: int | None = None,
    folds: int = 0,
    pooled: bool = False,
    by: str | None = None,
    reference: Any = None,
    hierarchical: bool = False,
    seed: int = 0,
    compiled: bool = True,
) -> LearnerFit:
    """Fit a class of learner to each subject or, if `pooled`, to all at once. It starts afresh in every session.

    The parameters in the class's `ranges` are estimated, except those given values in `fixed`. `free` lists others, or
    maps them to their ranges. Parameters are in the unit of the data's rewards. Missed trials are passed over, and a
    choice is scored among the options that were offered. `by` names a column of conditions, each of which gets its own
    parameters; none may change within a session. Contrasts are against the `reference`, or else the first when sorted.

    With `folds`, a subject's sessions are dealt into that many sets, or a single session is cut into them, and each is
    scored by a fit to the rest. `hierarchical` draws the subjects from one population, which steadies short sessions.
    `starts` is the number of guesses from which the search first climbs: by default 5 to 10, or 64 for one parameter.
    `seed` sets those guesses, and the chains of a hierarchical fit. `compiled=False` runs the rule in plain Python.

    >>> schedule = ml.Concurrent(ml.Baited(0.3), ml.Baited(0.1))
    >>> run = ml.simulate(ml.QLearner(0.2, 4.0), schedule, trials=50_000, record_every=1)
    >>> fit = ml.fit_learner(ml.QLearner, run)
    >>> print(fit.parameters["learning_rate"].round(1).item(), fit.parameters["inverse_temperature"].round().item())
    0.2 4.0
    """
    if not (isinstance(learner, type) and issubclass(learner, Learner)):
        raise TypeError(f"fit_learner takes a class such as QLearner, not {learner!r}. Give known values in `fixed`.")
    starts = check("starts", starts, Count | None)
    folds, seed = check("folds", folds, Folds), check("seed", seed, Whole)
    if hierarchical and (folds or pooled):
        raise ValueError("A hierarchical fit takes neither `folds` nor `pooled`. To compare models, use compare().")
    cohort = gather(trials, folds, pooled, by, reference)
    with machine.thread_pool() as pool:
        fit = Fitting(Model(learner, free, fixed), cohort, compiled).begin(pool, machine.cores(), seed, folds, starts)()
    return pool_partially(fit, seed) if hierarchical else fit


class Fitting:
    """A model that has been checked against a cohort's rewards, and compiled."""

    def __init__(self, model: Model, cohort: Cohort, compiled: bool = True) -> None:
        learner, self.compiled = model.learner, compiled
        self.cohort = cohort = within_limits(cohort, learner)
        unit = reward_unit(cohort.sessions.rewards)
        self.box, values = box_to_search(learner, model.fixed or {}, model.free or {}, unit)
        with briefly(compiled):
            self.replay = prepare(learner, values, self.box, cohort, compiled)

    def begin(
        self, pool: Executor, cores: int, seed: int, folds: int = 0, starts: int | None = None
    ) -> Callable[[], LearnerFit]:
        """Give the pool work for so many cores, and return the function that waits for the fit."""

        def search(subjects: np.ndarray) -> Optima:
            fold = self.cohort.fold[subjects]
            whole = Search(self.replay, self.box.finer_near_zero(), self.cohort.sessions, subjects, fold >= 0)
            return find_optima(whole, fold, starts, folds, seed)

        if not self.replay.is_compiled:  # in this thread, where a debugger is
            groups = share_out(self.cohort, 1)
            return partial(self.finish, map(search, groups), len(groups))
        groups = share_out(self.cohort, cores)
        return partial(self.finish, pool.map(search, groups), len(groups))

    def finish(self, found: Iterable[Optima], groups: int) -> LearnerFit:
        with briefly(self.compiled):
            by_group = list(machine.progress(found, "group", groups))
            values, errors, log_likelihoods, held_out = map(np.concatenate, zip(*by_group, strict=True))
            for subject, estimates in enumerate(values):
                self.replay.require_possible(self.cohort.sessions.of(subject), estimates)
        scores = score_table(self.cohort, log_likelihoods, self.box.size, held_out)
        return LearnerFit.of(self.replay, self.box, self.cohort, values, errors, scores, held_out)


def within_limits(cohort: Cohort, learner: type[Learner]) -> Cohort:
    """Refuse rewards below a rule's limits. A rule that has an upper limit takes it for a full reward."""
    rewards = cohort.sessions.rewards
    least, most = learner.reward_limits
    if least >= 0:
        require_rewards(cohort.made, learner.__name__)
    if not (math.isfinite(most) and rewards.max() > 0):
        return cohort
    worth = rewards.max() / most
    return cohort._replace(sessions=cohort.sessions._replace(rewards=rewards / worth), reward_worth=worth)


def prepare(learner: type[Learner], given: Mapping[str, Any], box: Box, cohort: Cohort, compiled: bool) -> Replay:
    """Check that a learner takes every value in the box, and compile it."""

    def with_values(values: np.ndarray) -> Learner:
        return learner(**{**given, **dict(zip(box.names, values.tolist(), strict=True))})

    extremes = [with_values(box.low), with_values(box.high)]
    if any(not isinstance(getattr(each, name), float) for each in extremes for name in box.names):
        raise ValueError(f"Only parameters annotated as floats can be estimated, and the free ones are {box.names}.")
    defaults = {field.name: field.default for field in dataclasses.fields(learner)} | dict(given)
    usual = np.array([defaults[name] if isinstance(defaults[name], float) else 0.0 for name in box.names])
    usual = box.values(box.places(usual).clip(0.01, 0.99))
    replay = Replay(with_values(usual), cohort.arms, box.names, compiled)
    replay.log_likelihoods(cohort.sessions.of(0, 20), usual[None], np.zeros(1, dtype=np.int64))  # compiles it
    return replay


class Optima(NamedTuple):
    """For each of some subjects, the estimates and their standard errors, the log likelihood, and held-out scores."""

    values: np.ndarray
    errors: np.ndarray
    log_likelihoods: np.ndarray
    held_out: np.ndarray


def cores_for_each(fits: int) -> int:
    """Return how many cores each of several fits should ask for. A core that has two jobs is seldom left idle."""
    return math.ceil(machine.cores() / max(1, fits // 2))


def share_out(cohort: Cohort, cores: int) -> list[np.ndarray]:
    """Return the groups of subjects that are searched together."""
    count = len(cohort.index)
    # More groups than cores even out the load, but cost more time in Python than short data can repay.
    for_balance = 4 * cores if len(cohort.made) > 100_000 else cores
    for_memory = math.ceil(count / LARGEST_GROUP)
    return np.array_split(np.arange(count), min(count, max(for_balance, for_memory)))


def find_optima(search: Search, fold: np.ndarray, starts: int | None, folds: int, seed: int) -> Optima:
    size = search.box.size
    hills = np.arange(len(search.subjects))
    starts = starts or (64 if size == 1 else max(5, size + 2))
    guesses = search.guess(starts, seed)
    search.climb_from(hills, search.best_of(guesses, starts, hills))
    if size > 2:
        search.hop()
    search.leave_bounds()

    def errors_of(hill: int) -> np.ndarray:
        def score(places: np.ndarray) -> np.ndarray:
            return search.score(hills[[hill]], places[None])[0].sum(axis=1)

        return standard_errors(score, search.box, search.peak[hill])

    log_likelihoods = search.score(hills, search.peak[:, None]).sum(axis=(1, 2))
    held_out = score_held_out(search, guesses, fold, folds) if folds else np.full(fold.shape, np.nan)
    errors = np.array([errors_of(hill) for hill in range(len(hills))])
    return Optima(search.box.values(search.peak), errors, log_likelihoods, held_out)
