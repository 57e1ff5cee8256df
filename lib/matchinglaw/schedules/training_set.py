"""The task of Dawson et al.: patterns shown one at a time, in epochs."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from matchinglaw.checks import Whole
from matchinglaw.rules import Rng, State, Variables
from matchinglaw.schedules.base import Schedule

Patterns = Annotated[tuple[tuple[Whole, Whole], ...], Field(min_length=1)]


class TrainingSet(Schedule):
    """A fixed set of patterns, each shown once an epoch. The defaults are those of Dawson et al., section II-A.

    `before` gives each stimulus's numbers of rewarded and unrewarded patterns for the first `epochs` epochs.
    `after` takes over from then on; by default it is `before` in reverse. `order` is the order within an epoch.
    A learner accepts or declines each pattern, and only accepted ones count as choices.

    >>> task = ml.TrainingSet()
    >>> task.epoch_length, task.probabilities.tolist()
    (40, [[0.2, 0.4, 0.6, 0.8], [0.8, 0.6, 0.4, 0.2]])
    """

    before: Patterns = ((2, 8), (4, 6), (6, 4), (8, 2))
    after: Patterns | None = None
    epochs: Whole = 300
    order: Literal["shuffled", "rewarded first", "rewarded last"] = "shuffled"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.after and len(self.after) != self.arms:
            raise ValueError(f"`before` has {self.arms} stimuli, but `after` has {len(self.after)}.")
        if len(set(self.counts.sum(axis=(1, 2)))) > 1 or not self.epoch_length:
            raise ValueError("`before` and `after` need the same number of patterns in all, and at least one.")

    @property
    def arms(self) -> int:
        return len(self.before)

    @property
    def counts(self) -> np.ndarray:
        """Numbers of patterns, shape (phases, stimuli, rewarded or not)."""
        return np.array([self.before, self.after or self.before[::-1]])

    @property
    def epoch_length(self) -> int:
        return sum(map(sum, self.before))

    @property
    def probabilities(self) -> np.ndarray:
        """Each stimulus's probability of reward, shape (phases, stimuli); NaN where it is not shown."""
        shown = self.counts.sum(axis=2)
        return self.counts[..., 0] / np.where(shown, shown, np.nan)

    @property
    def reversal(self) -> int:
        """The trial on which `after` takes over."""
        return self.epochs * self.epoch_length

    @property
    def place(self) -> float:
        """Where in the pack a card is dealt from, as a share of its depth; −1 for anywhere."""
        return {"shuffled": -1.0, "rewarded first": 0.0, "rewarded last": np.nextafter(1, 0)}[self.order]

    def start(self) -> Variables:
        """An epoch is a pack of cards, sorted by kind. Kind 2s is stimulus s with a reward, and 2s + 1 is s without.

        `ends` holds the depth at which each kind ends, and `full` the same for each phase's full pack.
        """
        full = self.counts.reshape(2, -1).cumsum(axis=1).astype(float)
        return {"full": full, "ends": np.zeros(2 * self.arms), "reward": 0.0}

    def offer(self, state: State, rng: Rng) -> int:
        """Deal one of the epoch's remaining cards, which is the same as shuffling them beforehand."""
        dealt = state.trial % self.epoch_length
        phase = 0 if state.trial < self.reversal else 1
        draw = rng.random()
        depth = (draw if self.place < 0 else self.place) * (self.epoch_length - dealt)
        kind = 0
        for i in range(len(state.ends)):
            end = state.ends[i] + (dealt == 0) * state.full[phase, i]  # an epoch leaves every end at 0
            kind += 1 if end <= depth else 0
            state.ends[i] = end + (0.0 if end <= depth else -1.0)
        state.reward = 1.0 if kind % 2 == 0 else 0.0
        return kind // 2

    def pay(self, state: State, choice: int, rng: Rng) -> float:
        return state.reward
