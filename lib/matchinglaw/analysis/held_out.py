"""Score each fold of a subject's trials under a fit to the other folds."""

import math

import numpy as np

from matchinglaw.analysis.climbing import NEAR, as_angles
from matchinglaw.analysis.search import Guesses, Search

HINT_STEPS = 24  # to each range, and shorter near its ends


def score_held_out(whole: Search, guesses: Guesses, fold: np.ndarray, folds: int) -> np.ndarray:
    """Return each part's log likelihood under a fit to the other folds, once the `whole` data have been searched."""
    # There is a hill for each fold that a subject has.
    has_fold = np.column_stack([(fold == each).any(axis=1) for each in range(folds)])
    owner, left_out = np.nonzero(has_fold)
    tested = fold[owner] == left_out[:, None]
    trained = (fold[owner] >= 0) & ~tested
    rest = Search(whole.replay, whole.box, whole.sessions, whole.subjects[owner], trained)
    if whole.box.size:
        own = rest.best_of(guesses, 8 if whole.box.size == 1 else 2, owner)
        rest.climb_from(np.arange(len(owner)), np.concatenate([own, hints(whole, rest, owner)], axis=1))
    parts = rest.parts(rest.subjects, rest.peak[:, None])[:, 0]
    scores = np.zeros(fold.shape)
    np.add.at(scores[:, : parts.shape[1]], owner, parts * tested[:, : parts.shape[1]])
    return scores


def hints(whole: Search, rest: Search, owner: np.ndarray) -> np.ndarray:
    """Return two starts for each fold: the whole data's peak, and the rival peak that suits its own trials best.

    They are rounded, so that they show which hills to climb and give away nothing finer.
    """
    peak, ends = as_angles(whole.peak[owner]), as_angles(whole.ends[owner])
    heights = rest.heights(whole.parts(whole.subjects, whole.ends), owner)
    is_rival = abs(ends - peak[:, None]).max(axis=2) > NEAR
    rival = ends[np.arange(len(owner)), np.where(is_rival, heights, -np.inf).argmax(axis=1)]
    step = math.pi / 2 / HINT_STEPS
    steps = np.floor(np.stack([peak, rival], axis=1) / step).clip(max=HINT_STEPS - 1)
    return np.sin((steps + 0.5) * step) ** 2
