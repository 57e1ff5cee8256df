"""Maximize the likelihoods of some subjects over a box of parameters."""

from functools import cache
from typing import NamedTuple

import numpy as np

from matchinglaw.analysis.box import Box
from matchinglaw.analysis.climbing import Climbers
from matchinglaw.machine import stop_if_abandoned
from matchinglaw.simulation.replay import Replay, Sessions

ROUNDS = 3  # of hopping from the best peak, at most
EDGES = (0.02, 0.95)  # where a hop takes a parameter, as a share of its range
ANOTHER_PEAK = 0.05  # the gain that is worth another round
SIGNED_REACH = 0.3  # the share of its range that the guesses of a signed parameter span


class Guesses(NamedTuple):
    places: np.ndarray  # shape (guesses, size)
    parts: np.ndarray  # log likelihoods, shape (subjects, guesses, parts)


@cache
def even_places(count: int, size: int, seed: int) -> np.ndarray:
    """Return places that fill the unit cube evenly: the multiples of irrational steps, from a random origin."""
    # scipy.stats.qmc would do, but takes longer to import than most fits take.
    ratio = 2.0
    for _ in range(50):
        ratio = (1 + ratio) ** (1 / (size + 1))  # the golden ratio, and its like in more dimensions
    steps = ratio ** -np.arange(1.0, size + 1)
    return (np.random.default_rng(seed).random(size) + np.arange(count)[:, None] * steps) % 1


def is_at_bound(places: np.ndarray) -> np.ndarray:
    return (places <= 0) | (places >= 1)


class Search:
    """Each hill is the likelihood of some parts of one subject's trials. `subjects` says whose, and `used` which."""

    def __init__(self, replay: Replay, box: Box, sessions: Sessions, subjects: np.ndarray, used: np.ndarray) -> None:
        self.replay, self.box, self.sessions = replay, box, sessions
        self.subjects, self.used = subjects, used
        self.peak = np.zeros((len(subjects), box.size))
        self.log_likelihood = np.full(len(subjects), -np.inf)
        self.ends = np.empty((len(subjects), 0, box.size))  # where each hill's climbers have stopped

    def parts(self, subjects: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Return log likelihoods (subjects, points, parts) at places (subjects, points, size)."""
        stop_if_abandoned()
        count, points, size = places.shape
        values = self.box.values(places.reshape(count * points, size))
        return self.replay.log_likelihoods(self.sessions, values, subjects.repeat(points)).reshape(count, points, -1)

    def score(self, hills: np.ndarray, places: np.ndarray) -> np.ndarray:
        parts = self.parts(self.subjects[hills], places)
        return parts * self.used[hills, None, : parts.shape[2]]

    def guess(self, fewest: int, seed: int) -> Guesses:
        """Score some places on every part of each hill's subject."""
        size = self.box.size
        # A line is cheap to search finely, and the perceptron's has many narrow peaks.
        spread = even_places(max(1024 if size == 1 else 64, fewest) - 1, size, seed)
        defaults = np.array([getattr(self.replay.learner, name) for name in self.box.names])
        usual = self.box.places(defaults).clip(0.01, 0.99)
        # Among several parameters, a large weight of either sign would hide what the others do.
        is_signed = (self.box.low < 0) & (self.box.high > 0) & (size > 2)
        places = np.vstack([usual, usual + np.where(is_signed, SIGNED_REACH, 1) * (spread - usual)])
        return Guesses(places, self.parts(self.subjects, np.tile(places, (len(self.subjects), 1, 1))))

    def heights(self, parts: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """Judge some scored places by each hill's own parts alone. `owners` gives its row of `parts`."""
        return np.array([parts[at] @ used[: parts.shape[2]] for at, used in zip(owners, self.used, strict=True)])

    def best_of(self, guesses: Guesses, count: int, owners: np.ndarray) -> np.ndarray:
        return guesses.places[np.argsort(-self.heights(guesses.parts, owners), axis=1, kind="stable")[:, :count]]

    def hop(self) -> None:
        """Climb again with one parameter moved near an end. Rival peaks often swap a fast rate for a slow."""
        hills = np.arange(len(self.subjects))
        one_each = np.eye(self.box.size, dtype=bool)
        for _ in range(ROUNDS):
            peak = self.peak[hills, None]
            hops = [np.where(one_each, edge, peak) for edge in EDGES]
            gains = self.climb_from(hills, np.concatenate([peak, *hops], axis=1))  # the peak itself sets the pace
            hills = hills[gains > ANOTHER_PEAK]
            if not len(hills):
                break

    def leave_bounds(self) -> None:
        """Move each peak off the bounds if that costs nothing, so that a level ridge is seen for what it is."""
        hills = np.flatnonzero(is_at_bound(self.peak).any(axis=1))
        if len(hills):
            inside = np.where(is_at_bound(self.peak[hills]), self.peak[hills].clip(0.1, 0.9), self.peak[hills])
            ends, log_likelihoods = (each[:, 0] for each in self.climb(hills, inside[:, None]))
            is_freer = is_at_bound(ends).sum(axis=1) < is_at_bound(self.peak[hills]).sum(axis=1)
            moved = is_freer & (log_likelihoods > self.log_likelihood[hills] - 1e-5)
            self.peak[hills[moved]] = ends[moved]

    def climb(self, hills: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the places reached from `starts` (hills, climbers, size), and their log likelihoods."""
        hill = hills.repeat(starts.shape[1])
        return Climbers(lambda who, places: self.score(hill[who], places), starts).climb()

    def climb_from(self, hills: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Keep what a climb finds, and return how much higher each hill's peak now is."""
        if not self.box.size:
            return np.zeros(len(hills))
        ends, log_likelihoods = self.climb(hills, starts)
        gains = log_likelihoods.max(axis=1) - self.log_likelihood[hills]
        raised = np.flatnonzero(gains > 0)
        leaders = raised, log_likelihoods[raised].argmax(axis=1)
        self.peak[hills[raised]], self.log_likelihood[hills[raised]] = ends[leaders], log_likelihoods[leaders]
        all_ends = self.peak[:, None].repeat(starts.shape[1], axis=1)  # for the hills that sat this climb out
        all_ends[hills] = ends
        self.ends = np.concatenate([self.ends, all_ends], axis=1)
        return gains
