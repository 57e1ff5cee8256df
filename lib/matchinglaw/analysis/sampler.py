"""Markov chains for the hierarchical model, with one chain in each lane.

A *unit* is a subject in one condition, and its parameters are z = centre + level + spread × noise. Each condition has a
centre. A subject who is tested in several keeps one level through them, and the levels have a spread too. A centre's
prior is a standard normal, and a spread's is the positive half of one.

Arrays have shape (whatever they are for, chains, parameters).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

CHAINS = 8
MOST_TURN = 2.2  # radians. Past a right angle, a move overshoots to the far side, which cancels chance more quickly
# Most moves take one of these at random. The quadratics fail far from where they were fitted, and could trap a chain.
TRUSTS = (1.0, 1.0, 0.3)
ALL = slice(None)


class Step(NamedTuple):
    """The `parameters` that a move changes, and its `trust` in the quadratics, from 0 to 1."""

    parameters: slice
    trust: float


class Groups:
    """Rows that go together. Each is `of` one group, by number."""

    def __init__(self, of: np.ndarray) -> None:
        sizes = np.bincount(of)
        self.of, self.count, self.sizes = of, len(sizes), sizes[:, None, None]
        self.order, self.firsts = np.argsort(of, kind="stable"), sizes.cumsum() - sizes

    @property
    def members(self) -> np.ndarray:
        return self.of == np.arange(self.count)[:, None]

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Add up the rows of each group."""
        if self.count == 1:
            return values.sum(axis=0, keepdims=True)
        return values[self.order] if self.count == len(self.of) else np.add.reduceat(values[self.order], self.firsts)


class Chains:
    """`score` gives log likelihoods (units, chains) from z. Each unit has a `condition` and a `subject`, by number."""

    def __init__(
        self,
        score: Callable[[np.ndarray], np.ndarray],
        start: np.ndarray,
        condition: np.ndarray,
        subject: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self.score, self.rng, self.size = score, rng, start.shape[1]
        self.condition, self.subject, self.unit = Groups(condition), Groups(subject), Groups(np.arange(len(start)))
        self.is_paired = bool(subject.max() + 1 < len(subject))
        # With levels, one spread serves for all the changes. Without, each condition has a population of its own.
        self.pool = Groups(np.zeros_like(condition)) if self.is_paired else self.condition
        self.levels = Groups(np.zeros(self.subject.count, dtype=int))
        self.z = start[:, None] + 0.2 * rng.standard_normal((len(start), CHAINS, self.size))
        self.log_likelihood = score(self.z)
        self.centre = self.condition.totals(self.z) / self.condition.sizes
        self.level = np.zeros((self.subject.count, CHAINS, self.size))
        self.spread = np.full((self.pool.count, CHAINS, self.size), 0.5)
        self.level_spread = np.full((1, CHAINS, self.size), 0.5)
        # A quadratic stands in for each unit's log likelihood, to guide the moves: z·pull − ½ |z @ root|².
        self.root = np.tile(5 * np.eye(self.size), (len(start), 1, 1))
        self.pull = 25 * start[:, None]
        self.turns: dict[tuple, np.ndarray] = {}
        self.effort = np.full(self.size, 1 / self.size)  # the share of the single moves that each parameter gets
        self.is_tuning = True

    def fit_quadratics(self, z: np.ndarray, log_likelihood: np.ndarray) -> None:
        """Regress each unit's log likelihoods (units, draws) on its draws of z. It may not curve upwards."""
        mean, scale = z.mean(axis=1, keepdims=True), z.std(axis=1, keepdims=True) + 1e-9
        x, (rows, columns) = (z - mean) / scale, np.tril_indices(self.size)
        terms = np.concatenate([np.ones_like(x[..., :1]), x, x[..., rows] * x[..., columns]], axis=2)
        heights = log_likelihood - log_likelihood.mean(axis=1, keepdims=True)
        products = terms.mT @ terms + 0.1 * np.eye(terms.shape[2])
        weights = np.linalg.solve(products, terms.mT @ heights[..., None])[..., 0]
        lower = np.zeros_like(self.root)
        lower[:, rows, columns] = -weights[:, 1 + self.size :]
        curvatures, directions = np.linalg.eigh(lower + lower.mT)
        self.root = directions * np.sqrt(curvatures.clip(0))[:, None] / scale.mT
        self.pull = weights[:, None, 1 : 1 + self.size] / scale + mean @ self.root @ self.root.mT

    def move(self, name: str, now: np.ndarray, effects: np.ndarray, group: Groups, step: Step) -> np.ndarray:
        """Move standard normal variables (groups, chains, kinds × parameters) on which z depends linearly.

        `effects` (units, chains, kinds, parameters) says how. Were the quadratics exact, the variables would be normal.
        A proposal turns part of the way to a fresh draw from that normal, so only the quadratics' errors can refuse it.
        """
        rng, shape, chosen = self.rng, effects.shape, step.parameters
        root, pull = self.root * step.trust**0.5, self.pull * step.trust

        turns = self.turns.setdefault((name, step), np.full((len(now), 1, 1), 0.5))
        turn = np.minimum(turns * rng.uniform(0.3, 1.7, (1, CHAINS, 1)), MOST_TURN)
        given_up, fresh = 1 - np.cos(turn), np.sin(turn)
        rooted = self.z @ root
        noise = fresh[group.of] * rng.standard_normal(self.z.shape) - given_up[group.of] * rooted
        force = (given_up[group.of] * pull + noise @ root.mT)[:, :, None, chosen]
        forces = group.totals((effects * force).reshape(*shape[:2], -1))
        forces += fresh * rng.standard_normal(now.shape) - given_up * now
        roots = (effects[..., None] * root[:, None, None, chosen]).reshape(*shape[:2], -1, self.size)
        precision = group.totals(roots @ roots.mT) + np.eye(now.shape[2])
        change = np.linalg.solve(precision, forces[..., None])[..., 0]

        z = self.z.copy()
        z[..., chosen] += (effects * change[group.of].reshape(shape)).sum(axis=2)
        log_likelihood = self.score(z)
        foreseen = np.vecdot(z - self.z, pull) - (squares(z @ root) - squares(rooted)) / 2
        taken = self.accepts(group.totals(log_likelihood - self.log_likelihood - foreseen))
        np.copyto(self.z, z, where=taken[group.of, :, None])
        np.copyto(self.log_likelihood, log_likelihood, where=taken[group.of])
        if self.is_tuning:  # turn further while more than about two moves in five are taken
            turns[:] = np.minimum(turns * np.exp(0.5 * (taken.mean(axis=1) - 0.4))[:, None, None], MOST_TURN)
        return now + change * taken[..., None]

    def accepts(self, log_ratio: np.ndarray) -> np.ndarray:
        """Apply Metropolis's test. Minus an exponential draw is the logarithm of a uniform one."""
        return -self.rng.standard_exponential(log_ratio.shape) < log_ratio

    @property
    def changes(self) -> np.ndarray:
        return self.z - self.centre[self.condition.of] - self.level[self.subject.of]

    def move_units(self, step: Step) -> None:
        spread = self.spread[self.pool.of]
        self.move("units", self.changes / spread, spread[:, :, None], self.unit, step)

    def move_levels(self, step: Step) -> None:
        effects = np.broadcast_to(self.level_spread, self.z.shape)[:, :, None]
        standing = self.move("levels", self.level / self.level_spread, effects, self.subject, step)
        self.level = standing * self.level_spread

    def move_populations(self, step: Step) -> None:
        """Shift and stretch populations with their subjects in them. A narrow one needs this."""
        some = np.s_[..., step.parameters]
        noise = (self.changes / self.spread[self.pool.of])[some]
        if self.is_paired:
            standing = (self.level / self.level_spread)[some]
            shifts = [np.ones_like(noise) * members[:, None, None] for members in self.condition.members]
            effects = np.stack([*shifts, noise, standing[self.subject.of]], axis=2)
            now = np.concatenate([*self.centre[some], self.spread[some][0], self.level_spread[some][0]], axis=1)
            moved = self.move("populations", now[None], effects, self.pool, step)[0]
            new = np.array(np.split(moved, effects.shape[2], axis=1))
            self.centre[some], self.spread[some], self.level_spread[some] = new[:-2], abs(new[-2]), abs(new[-1])
            self.level[some] = new[-1] * standing
        else:
            now = np.concatenate([self.centre[some], self.spread[some]], axis=2)
            moved = self.move("populations", now, np.stack([np.ones_like(noise), noise], axis=2), self.pool, step)
            self.centre[some], self.spread[some] = moved[..., : noise.shape[2]], abs(moved[..., noise.shape[2] :])

    def redraw_populations(self) -> None:
        """Draw all the rest given z, which needs no likelihood."""
        weight = self.spread[self.pool.of] ** -2
        if self.is_paired:
            apart = self.z - self.centre[self.condition.of]
            self.level = self.normal(self.subject, apart, weight, self.level_spread**-2)
            # The levels can all rise as the centres fall, and leave z where it is.
            both = np.concatenate([-self.level, self.centre])
            weights = np.concatenate([np.ones_like(self.level) * self.level_spread**-2, np.ones_like(self.centre)])
            rise = self.normal(Groups(np.zeros(len(both), dtype=int)), both, weights, 0.0)
            self.level, self.centre = self.level + rise, self.centre - rise
            self.level_spread = self.redrawn(self.level_spread, self.levels, self.level)
        self.centre = self.normal(self.condition, self.z - self.level[self.subject.of], weight, 1.0)
        self.spread = self.redrawn(self.spread, self.pool, self.changes)

    def normal(self, group: Groups, values: np.ndarray, weight: np.ndarray, prior: np.ndarray | float) -> np.ndarray:
        """Draw each group's mean, given values with these precisions, and a prior round 0 with that one."""
        precision = group.totals(weight) + prior
        return group.totals(weight * values) / precision + self.rng.standard_normal(precision.shape) / precision**0.5

    def redrawn(self, spread: np.ndarray, group: Groups, values: np.ndarray) -> np.ndarray:
        """A spread is proposed as if its prior were flat, so only the prior is left to decide."""
        proposed = np.sqrt(group.totals(values**2) / self.rng.chisquare(group.sizes - 1, spread.shape))
        return np.where(self.accepts((spread**2 - proposed**2) / 2), proposed, spread)

    def sweep(self) -> None:
        trust, other_trust = (TRUSTS[at] for at in self.rng.integers(len(TRUSTS), size=2))
        self.move_units(Step(ALL, trust))
        if self.is_paired:
            self.move_levels(Step(ALL, trust))
        self.redraw_populations()
        # One parameter whose likelihood is far from quadratic holds all the others back, so they also move singly.
        self.move_populations(Step(ALL, 1.0))
        at = self.rng.choice(self.size, p=self.effort)
        self.move_populations(Step(slice(at, at + 1), other_trust))

    def run(self, sweeps: int, tune: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return the centres (sweeps, chains, conditions, parameters), and z (units, draws, parameters)."""
        self.is_tuning = tune
        centres, draws, heights = [], [], []
        for _ in range(sweeps):
            self.sweep()
            centres.append(self.centre.swapaxes(0, 1).copy())
            draws.append(self.z.copy())
            heights.append(self.log_likelihood.copy())
        z = np.concatenate(draws, axis=1)
        if tune:
            settled = slice(z.shape[1] // 4, None)
            self.fit_quadratics(z[:, settled], np.concatenate(heights, axis=1)[:, settled])
        return np.array(centres), z


def squares(values: np.ndarray) -> np.ndarray:
    return np.vecdot(values, values)
