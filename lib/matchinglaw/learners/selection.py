"""McDowell's selection by consequences: a population of behaviours that reward breeds."""

from typing import Annotated

import numpy as np
from pydantic import Field

from matchinglaw.checks import Positive, Probability
from matchinglaw.learners.base import Learner
from matchinglaw.rules import Rng, State, Uniform, Variables

BITS = 10
BEHAVIOURS = 2**BITS


class Selection(Learner):
    """A `population` of ten-bit integers, one of which is emitted on each tick, before the next generation is bred.

    `classes` gives the lowest and highest integer of each response. The schedule needs one more arm than that, last,
    for all other behaviour: `Unbaited(0)`. After a reward, parents lie at distances from the emitted integer drawn
    from a linearly falling density with mean `mean_distance`. Otherwise they are random. A child takes each bit
    from either parent, and has one bit flipped with probability `mutation`.
    """

    mutation: Probability = 0.1
    mean_distance: Positive = 40.0
    population: Annotated[int, Field(ge=2, le=10_000)] = 100
    classes: tuple[tuple[int, int], ...] = ((471, 511), (512, 552))

    def start(self, arms: int) -> Variables:
        if arms != len(self.classes) + 1:
            raise ValueError(
                f"Selection with {len(self.classes)} classes needs {len(self.classes) + 1} arms, not {arms}. "
                "End the schedule with Unbaited(0), for all other behaviour."
            )
        arm_of = np.full(BEHAVIOURS, arms - 1)
        for arm, (low, high) in enumerate(self.classes):
            if not 0 <= low <= high < BEHAVIOURS or (arm_of[low : high + 1] != arms - 1).any():
                raise ValueError(f"classes must be ranges within 0 to 1023 that do not overlap, not {self.classes}.")
            arm_of[low : high + 1] = arm
        return {
            "_members": Uniform(0, BEHAVIOURS, self.population),
            "_parents": np.zeros(self.population, dtype=int),
            "_weight": np.zeros(self.population),
            "_crowd": np.zeros(BEHAVIOURS // 2 + 1),
            "_arm_of": arm_of,
        }

    def policy(self, state: State) -> None:
        for i in range(len(state.p)):
            state.p[i] = 0.0
        for i in range(len(state._parents)):
            state._parents[i] = int(state._members[i])
            state.p[state._arm_of[state._parents[i]]] += 1
        for i in range(len(state.p)):
            state.p[i] /= len(state._parents)

    def learn(self, state: State, choice: int, reward: float, rng: Rng) -> None:
        if reward > 0:
            emitted = self.parent(state, False, rng)
            while state._arm_of[emitted] != choice:
                emitted = self.parent(state, False, rng)
            self.weigh(state, emitted)
        for i in range(len(state._members)):
            mother, father = self.parent(state, reward > 0, rng), self.parent(state, reward > 0, rng)
            from_mother = int(rng.random() * BEHAVIOURS)
            child = (mother & from_mother) | (father & ~from_mother)
            if rng.flip(self.mutation):
                child ^= 1 << int(rng.random() * BITS)
            state._members[i] = child

    def weigh(self, state: State, emitted: int) -> None:
        """Set cumulative weights: the same as drawing distances until some member lies at one, and picking it."""
        for parent in state._parents:
            state._crowd[distance(parent, emitted)] += 1
        total = 0.0
        for i in range(len(state._parents)):
            apart = distance(state._parents[i], emitted)
            total += max(0.0, 1 - apart / (3 * self.mean_distance)) / state._crowd[apart]
            state._weight[i] = total
        for parent in state._parents:
            state._crowd[distance(parent, emitted)] = 0

    def parent(self, state: State, by_weight: bool, rng: Rng) -> int:
        if not by_weight:
            return state._parents[int(rng.random() * len(state._parents))]
        target = rng.random() * state._weight[-1]
        low, high = 0, len(state._weight) - 1
        while low < high:  # find the first cumulative weight above the target
            middle = (low + high) // 2
            is_passed = state._weight[middle] <= target
            low = middle + 1 if is_passed else low
            high = high if is_passed else middle
        return state._parents[low]


def distance(one: int, other: int) -> int:
    """Return the distance between two behaviours round the circle."""
    return min(abs(one - other), BEHAVIOURS - abs(one - other))
