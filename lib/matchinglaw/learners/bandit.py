"""The standard bandit algorithms, for rewards between 0 and 1. All break ties at random."""

from math import inf, log, sqrt

import numpy as np

from matchinglaw.checks import Probability
from matchinglaw.learners.base import Learner, largest, normalize
from matchinglaw.rules import Rng, State, Variables


class Tallying(Learner):
    """A learner that counts each arm's `pulls` and `wins`, and takes the arm with the highest index."""

    def start(self, arms: int) -> Variables:
        return {"pulls": np.zeros(arms), "wins": np.zeros(arms), "_index": np.zeros(arms)}

    def index(self, pulls: float, wins: float, trials: int, rng: Rng) -> float:
        raise NotImplementedError

    def exploration(self) -> float:
        return 0.0

    def policy(self, state: State) -> None:
        top = largest(state._index)
        for i in range(len(state.p)):
            state.p[i] = 1.0 if state._index[i] == top else 0.0
        normalize(state.p, state.p)
        for i in range(len(state.p)):
            state.p[i] += self.exploration() * (1 / len(state.p) - state.p[i])

    def learn(self, state: State, choice: int, reward: float, rng: Rng) -> None:
        state.pulls[choice] += 1
        state.wins[choice] += reward
        for i in range(len(state.p)):
            state._index[i] = self.index(state.pulls[i], state.wins[i], state.trial + 1, rng)


class EpsilonGreedy(Tallying):
    """Take an untried arm or else the best mean reward, but with probability `epsilon` any arm. 0 is greedy."""

    epsilon: Probability = 0.1

    def exploration(self) -> float:
        return self.epsilon

    def index(self, pulls: float, wins: float, trials: int, rng: Rng) -> float:
        return wins / pulls if pulls else inf


class UCB1(Tallying):
    """Take an untried arm or else the highest upper confidence bound: mean reward + √(2 ln trials / pulls)."""

    def index(self, pulls: float, wins: float, trials: int, rng: Rng) -> float:
        bonus = 2 * log(trials)
        return wins / pulls + sqrt(bonus / pulls) if pulls else inf


class Thompson(Tallying):
    """Draw each arm's payoff from its Beta posterior (uniform prior) and take the highest.

    The recorded policy is the one given those draws, so it puts all its weight on one arm.
    """

    def index(self, pulls: float, wins: float, trials: int, rng: Rng) -> float:
        if not 0 <= wins <= pulls:
            raise ValueError("Thompson sampling needs rewards between 0 and 1.")
        return draw_beta(1 + wins, 1 + pulls - wins, rng)


def draw_beta(a: float, b: float, rng: Rng) -> float:
    """Draw from a Beta distribution with a, b ≥ 1, as one Gamma draw's share of two."""
    first = second = 0.0
    while not (first > 0 and second > 0):
        x, y = 2 * rng.random() - 1, 2 * rng.random() - 1
        radius = x * x + y * y
        if 0 < radius < 1:
            scale = sqrt(-2 * log(radius) / radius)  # makes x and y independent normal draws
            first, second = try_gamma(a, x * scale, rng), try_gamma(b, y * scale, rng)
    return first / (first + second)


def try_gamma(shape: float, normal: float, rng: Rng) -> float:
    """Turn a normal draw into a Gamma draw by Marsaglia and Tsang's method, or return 0 if it is rejected."""
    d = shape - 1 / 3
    v = (1 + normal * (1 / sqrt(9 * d))) ** 3
    u = 1 - rng.random()
    if v <= 0:
        return 0.0
    is_surely_accepted = 108 * d * min(v, 1.0) * (1 - u) > normal**4  # a cheap bound on the exact test
    if is_surely_accepted or log(u) < normal**2 / 2 + d * (1 - v + log(v)):
        return d * v
    return 0.0
