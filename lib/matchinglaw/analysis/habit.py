"""How much of the last choice's weight is a habit, and how much any learner would show.

A rule that is not linear in its rewards gets a choice weight in the history regression, though it has no habit.
"""

import contextlib
import itertools
from typing import Any, NamedTuple

import numpy as np

from matchinglaw import machine
from matchinglaw.analysis.cohort import gather
from matchinglaw.analysis.estimates import Estimate
from matchinglaw.analysis.history import regress
from matchinglaw.analysis.likelihood import Fitting, cores_for_each
from matchinglaw.analysis.models import WITHOUT_HABIT
from matchinglaw.analysis.suitability import Unsuitable, two_options

MARGIN = 0.1  # in log odds, for rules that are not among those fitted


class Habit(NamedTuple):
    """The last choice's `weight` if it got the least reward, and the one `expected` of subjects without a habit."""

    weight: Estimate
    expected: float

    @property
    def side(self) -> int:
        """1 if choices are clearly repeated, −1 if they are clearly reversed, and otherwise 0."""
        repeated = self.weight.low > max(0, self.expected + MARGIN)
        return int(repeated) - int(self.weight.high < min(0, self.expected - MARGIN))


def judge_habit(trials: Any, lags: int, seed: int) -> Habit:
    """Fit rules that have no habit to each subject, and let them make each choice after the subject's own history.

    Regressing their probabilities gives the mean weight of such simulated subjects, with no need to know the task.
    """
    cohort = gather(trials, folds=0)
    two_options(cohort.made, "the history regression")
    least = cohort.sessions.rewards.min()
    rewards = cohort.sessions.rewards - least
    above_least = cohort._replace(
        made=cohort.made.assign(reward=rewards), sessions=cohort.sessions._replace(rewards=rewards)
    )

    def last_choice_weight(predicted: np.ndarray | None = None) -> Estimate:
        weights = regress(above_least.made, cohort.sessions.uncut().edges, lags, True, predicted)
        return Estimate(*weights.set_index(["term", "lag"]).loc["choice", 1])

    weight = last_choice_weight()
    waiting = []
    with machine.thread_pool() as pool:
        # A subject may take the amounts as they are, or take the least for nothing.
        for seen, model in itertools.product([cohort, above_least] if least else [cohort], WITHOUT_HABIT):
            with contextlib.suppress(Unsuitable):
                waiting.append(Fitting(model, seen).begin(pool, cores_for_each(len(WITHOUT_HABIT)), seed))
        fits = [finish() for finish in waiting]
    predictions = [fit._variables()["p"][:, 0] for fit in fits]
    best = np.argmin([fit.scores["aic"] for fit in fits], axis=0).repeat(cohort.sessions.trials)
    return Habit(weight, float(last_choice_weight(np.choose(best, predictions))))
