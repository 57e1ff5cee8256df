"""Lay a table of trials out for fitting: subject by subject, in parts, with each part dealt to a fold."""

import itertools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from matchinglaw.analysis.contrasts import in_order, require_whole
from matchinglaw.analysis.sessions import as_trials, in_sessions
from matchinglaw.analysis.suitability import Unsuitable, for_each_option
from matchinglaw.data.advice import setting
from matchinglaw.data.table import changes, combine
from matchinglaw.simulation.replay import Sessions

STRETCHES = 4  # to each fold of a subject's trials; their scatter gives the search its curvature
USUAL_FOLDS = 5  # a fit with none is cut as if it had these
LONG, FINER = 2_000, 3  # with so many trials, each stretch has so many parts: a truer curvature saves steps


class Cohort(NamedTuple):
    """The completed trials, `made`, as `sessions`. `index` names whatever gets its own parameters.

    `fold` has a row for each of those and a column for each part, with −1 past the last part. `stretch` numbers the
    longer runs of trials that the parts make up.
    """

    made: pd.DataFrame
    sessions: Sessions
    index: pd.Index
    fold: np.ndarray
    stretch: np.ndarray
    conditions: list[Any]  # in the order of their contrasts
    reward_worth: float = 1.0  # of a reward of 1 in `sessions`, in the data's own unit

    @property
    def choices(self) -> np.ndarray:
        """Each subject's number of trials on which there was a choice to make."""
        if self.sessions.offered is None:
            return self.sessions.trials
        is_free = self.sessions.offered.sum(axis=1) > 1
        return np.add.reduceat(is_free, self.sessions.edges[self.sessions.subjects[:-1]], dtype=np.int64)

    @property
    def arms(self) -> int:
        return len(self.made["choice"].cat.categories)


def gather(data: Any, folds: int, pooled: bool = False, by: str | None = None, reference: Any = None) -> Cohort:
    """Whole sessions are dealt to the folds in turn. A subject with one session is cut into consecutive folds."""
    made, session_edges = in_sessions(as_trials(data, by), by, pooled)
    options = made["choice"].cat.categories.tolist()
    if len(options) < 2:
        advice = setting("options", [*options, "OTHER"])
        raise Unsuitable(f"Only one option was ever chosen. If there were others, give {advice}.")
    conditions = in_order(made, by, reference) if by or reference is not None else []
    if by:
        require_whole(made, by, "session", "A learner would have to start afresh at each change")
    offered = for_each_option(made, "offered")

    index, first_sessions = owners_of(made, session_edges[:-1], pooled, by)
    subject_edges = session_edges[first_sessions]
    stretches = STRETCHES * (folds or USUAL_FOLDS)
    firsts, lengths = subject_edges[:-1], np.diff(subject_edges)
    stretch_edges = np.union1d(session_edges, even_cuts(firsts, lengths, stretches))
    is_long = lengths >= LONG
    edges = np.union1d(stretch_edges, even_cuts(firsts[is_long], lengths[is_long], FINER * stretches))
    sessions = Sessions(
        choices=made["choice"].cat.codes.to_numpy().astype(np.int64),
        rewards=made["reward"].to_numpy(float, copy=True),
        edges=edges,
        begins=np.isin(edges[:-1], session_edges),
        subjects=np.searchsorted(edges, subject_edges),
        offered=None if offered is None or offered.all() else np.ascontiguousarray(offered),
    )
    stretch = np.searchsorted(stretch_edges, edges[:-1], side="right")
    return Cohort(made, sessions, index, deal(sessions, folds), stretch, conditions)


def even_cuts(firsts: np.ndarray, lengths: np.ndarray, pieces: int) -> np.ndarray:
    """Return the first row of each piece, when each of some runs of rows is cut evenly."""
    return firsts[:, None] + lengths[:, None] * np.arange(pieces) // pieces


def owners_of(made: pd.DataFrame, first_rows: np.ndarray, pooled: bool, by: str | None) -> tuple[pd.Index, np.ndarray]:
    """Return what gets its own parameters, and the edges between their sessions, which begin at `first_rows`."""
    subject = np.full(len(first_rows), "all") if pooled else np.asarray(made["subject"].array[first_rows], dtype=str)
    labels = [subject, made[by].array[first_rows]] if by else [subject]
    codes = [pd.Series(each).factorize()[0] for each in labels]
    is_first = np.append(True, changes(combine(*codes)))
    if by:
        index = pd.MultiIndex.from_arrays([each[is_first] for each in labels], names=["subject", by])
    else:
        index = pd.Index(subject[is_first], name="subject")
    return index, np.append(np.flatnonzero(is_first), len(is_first))


def deal(sessions: Sessions, folds: int) -> np.ndarray:
    """Return the fold of each part of each subject, as `Cohort.fold` holds them."""
    fold = np.full((len(sessions.trials), np.diff(sessions.subjects).max()), -1)
    for subject, (first, last) in enumerate(itertools.pairwise(sessions.subjects)):
        parts = last - first
        session = sessions.begins[first:last].cumsum() - 1
        if session.any():
            fold[subject, :parts] = session % max(folds, 1)
        else:
            fold[subject, :parts] = np.arange(parts) * folds // parts
    return fold
