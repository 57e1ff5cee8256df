"""Standard errors from the Hessian of a log likelihood at its peak."""

import itertools
from collections.abc import Callable

import numpy as np

from matchinglaw.analysis.box import Box
from matchinglaw.analysis.climbing import STEP

type Score = Callable[[np.ndarray], np.ndarray]  # from places in the unit cube to log likelihoods
ACROSS = np.linspace(0, 1, 6)


def standard_errors(score: Score, box: Box, peak: np.ndarray) -> np.ndarray:
    """Return an error for each parameter: infinite if the data cannot determine it, and otherwise NaN at a bound."""
    errors = np.where(have_no_effect(score, peak), np.inf, np.nan)
    curved = np.isnan(errors) & (np.minimum(peak, 1 - peak) > STEP)  # the search cannot tell any nearer from the bound
    if curved.any():
        room = np.minimum(peak, 1 - peak) / 2
        steps = np.diag(np.minimum(1e-4, room))[curved]
        widths = (box.values(peak + steps) - box.values(peak - steps)).sum(axis=1)
        errors[curved] = np.sqrt(variances_along(score, peak, steps)) * widths
    return errors


def variances_along(score: Score, peak: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return the diagonal of the inverse information, in units of twice each step."""
    rows, columns = np.tril_indices(len(steps))
    corners = [i * steps[rows] + j * steps[columns] for i in (1, -1) for j in (1, -1)]
    scores = score(peak + np.concatenate(corners)).reshape(4, -1)
    information = np.zeros((len(steps), len(steps)))  # minus the Hessian, of which `eigh` reads the lower half
    information[rows, columns] = [-1, 1, 1, -1] @ scores
    eigenvalues, directions = np.linalg.eigh(information)
    level = eigenvalues <= max(1e-14 * abs(scores).max(), 1e-7 * eigenvalues.max())
    variances = (directions[:, ~level] ** 2 / eigenvalues[~level]).sum(axis=1)
    # Along a level ridge, only the parameters that move are undetermined.
    on_a_ridge = (abs(directions[:, level]) > 0.01).any(axis=1)
    return np.where(on_a_ridge, np.inf, variances)


def have_no_effect(score: Score, peak: np.ndarray) -> np.ndarray:
    """Return which parameters can cross their whole range at no cost, perhaps once another such is at an end."""
    flat = is_flat_along(score, peak)
    for at, end in itertools.product(np.flatnonzero(flat), (0, 1)):
        moved = peak.copy()
        moved[at] = end
        flat |= is_flat_along(score, moved)
    return flat


def is_flat_along(score: Score, place: np.ndarray) -> np.ndarray:
    """Return, for each parameter, whether the score stays the same as that one alone crosses its range."""
    lines = np.where(np.eye(len(place), dtype=bool)[:, None], ACROSS[:, None], place)
    scores = score(np.vstack([place, *lines]))
    return (abs(scores[1:] - scores[0]).reshape(len(place), len(ACROSS)) < 1e-6).all(axis=1)
