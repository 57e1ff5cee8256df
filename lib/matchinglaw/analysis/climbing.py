"""Climb many likelihoods at once. SciPy takes one problem at a time, which would leave most of the lanes idle."""

from collections.abc import Callable

import numpy as np

STEP = 1e-7  # for gradients, as a share of each range
TOLERANCE = 1e-6  # the gain in log likelihood that is no longer worth a step
MOST_STEPS = 300
PATIENCE = 5  # steps over which progress is judged
FIRST_MOVE = 0.2  # as a share of each range
NEAR, FEW = 0.35, 8  # for two of a few climbers that may be on one peak. Among more, some are that near by chance
LARGE_GAIN = 2.0
# Each step tries three moves, from bold to timid: at these multiples of the last damping, and stretched by these.
DAMPINGS, STRETCHES = np.array([0.03, 0.2, 2]), np.array([2, 1.2, 1])

# Given some climbers' numbers and places (climbers, points, size), returns log likelihoods (climbers, points, parts).
type Score = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Climbers:
    """Damped quasi-Newton ascent within the unit cube. `starts` has shape (hills, climbers, size).

    The climbers on one hill share a likelihood. They are numbered hill by hill.
    """

    def __init__(self, score: Score, starts: np.ndarray) -> None:
        self.score, self.party, self.eye = score, starts.shape[1], np.eye(starts.shape[2])
        self.place = np.concatenate(starts)
        self.angle = as_angles(self.place)
        everyone = np.arange(len(self.place))
        parts = score(everyone, self.place[:, None])[:, 0]
        self.log_likelihood = parts.sum(axis=1)
        self.gradient, self.information = self.survey(everyone, parts)
        self.damping = np.linalg.norm(self.gradient, axis=1) / FIRST_MOVE + 1e-9

    def survey(self, who: np.ndarray, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Given the log likelihoods of the parts, return gradients and the information, which is minus the Hessian.

        The scatter of the parts' gradients estimates that for free.
        """
        places = self.place[who]
        steps = np.where(places < 0.5, STEP, -STEP)
        nudged = self.score(who, places[:, None] + steps[:, None] * self.eye)
        gradients = (nudged - parts[:, None, : nudged.shape[2]]) / steps[..., None]
        gradient = gradients.sum(axis=2)
        counted = np.maximum(np.count_nonzero(parts, axis=1), 2)
        return gradient, gradients @ gradients.mT - outer(gradient) / counted[:, None, None]

    def climb(self) -> tuple[np.ndarray, np.ndarray]:
        """Return where the climbers end, shape (hills, climbers, size), and their log likelihoods."""
        who = np.arange(len(self.place))
        past = [np.full(len(who), -np.inf)] * PATIENCE
        for _ in range(MOST_STEPS):
            moves, promise = self.plan(who)
            progress = self.log_likelihood[who] - past[-PATIENCE][who]
            lead = self.log_likelihood[self.parties(who)].max(axis=1) - self.log_likelihood[who]
            # A climber gives up if it has reached a top, or is too slow ever to catch its leader.
            has_room = promise > TOLERANCE + lead / 500
            is_quick_enough = progress > 100 * TOLERANCE + lead / 2
            going = has_room & is_quick_enough & ~self.follows(who)
            if not going.any():
                break
            who = who[going]
            past.append(self.log_likelihood.copy())
            self.attempt(who, moves[going])
        return self.place.reshape(-1, self.party, len(self.eye)), self.log_likelihood.reshape(-1, self.party)

    def plan(self, who: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return some moves to try (climbers, moves, size), and the gain that a quadratic model promises."""
        place, gradient = self.place[who], self.gradient[who]
        presses_on_bound = ((place <= 0) & (gradient < 0)) | ((place >= 1) & (gradient > 0))
        free = ~presses_on_bound
        information = self.information[who] * outer(free)
        damping = self.damping[who, None] * DAMPINGS + 1e-13 * information.trace(axis1=1, axis2=2)[:, None]
        damped = information[:, None] + damping[..., None, None] * self.eye
        moves = np.linalg.solve(damped, (gradient * free)[:, None, :, None])[..., 0]
        boldest = moves[:, 0]
        return moves * STRETCHES[:, None], np.vecdot(boldest, gradient - np.matvec(information, boldest) / 2)

    def attempt(self, who: np.ndarray, moves: np.ndarray) -> None:
        """Make each climber's best move, if it leads higher. Only then is a gradient worth its cost."""
        targets = np.minimum(np.maximum(self.place[who, None] + moves, 0), 1)
        parts = self.score(who, targets)
        rows, best = np.arange(len(who)), parts.sum(axis=2).argmax(axis=1)
        target, parts = targets[rows, best], parts[rows, best]
        gain = parts.sum(axis=1) - self.log_likelihood[who]
        better = gain > 0

        # After a failure, the next moves must be shorter than the shortest of these.
        shortest = moves[:, -1]
        stiffness = np.vecdot(shortest, self.gradient[who]).clip(0) / (np.vecdot(shortest, shortest) + 1e-300)
        self.damping[who] = np.where(better, self.damping[who] * DAMPINGS[best], 10 * stiffness + 1e-9)
        if not better.any():
            return

        who, move, parts, gain = who[better], (target - self.place[who])[better], parts[better], gain[better]
        self.place[who], self.log_likelihood[who] = target[better], parts.sum(axis=1)
        self.angle[who] = as_angles(target[better])
        gradient, scatter = self.survey(who, parts)
        # Long moves change the curvature, so start again from the scatter. Short ones refine what is known.
        information = np.where((gain > LARGE_GAIN)[:, None, None], scatter, self.information[who])
        self.information[who] = bfgs_update(information, move, self.gradient[who] - gradient)
        self.gradient[who] = gradient

    def parties(self, who: np.ndarray) -> np.ndarray:
        """Return the numbers of all the climbers on each one's hill."""
        return (who - who % self.party)[:, None] + np.arange(self.party)

    def follows(self, who: np.ndarray) -> np.ndarray:
        """Tell which climbers are close behind another, on the same peak."""
        others = self.parties(who)
        apart = self.place[others] - self.place[who, None]
        lead = self.log_likelihood[others] - self.log_likelihood[who, None]
        # On one round peak, the climb to the other gains half of what the gradient alone would give.
        foreseen = np.matvec(apart, self.gradient[who]) / 2
        is_near = abs(self.angle[others] - self.angle[who, None]).max(axis=2) < NEAR * min(1, FEW / self.party)
        return (is_near & (lead > 0) & (abs(lead - foreseen) <= 0.3 * lead + 0.01)).any(axis=1)


def as_angles(places: np.ndarray) -> np.ndarray:
    """Return places on a scale from 0 to π/2, on which a small difference near an end of a range counts for more."""
    return np.arcsin(np.sqrt(places))


def outer(vectors: np.ndarray) -> np.ndarray:
    return vectors[:, :, None] * vectors[:, None]


def bfgs_update(information: np.ndarray, move: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Make the information agree with the change in gradient over a move. Powell's damping keeps it positive."""
    foreseen = np.matvec(information, move)
    expected = np.vecdot(move, foreseen) + 1e-100
    seen = np.vecdot(move, change)
    trust = np.where(seen < 0.2 * expected, 0.8 * expected / np.maximum(expected - seen, 1e-100), 1)[:, None]
    change = trust * change + (1 - trust) * foreseen
    seen = np.maximum(np.vecdot(move, change), 1e-100)
    return information + outer(change) / seen[:, None, None] - outer(foreseen) / expected[:, None, None]
