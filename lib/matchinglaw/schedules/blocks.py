"""Schedules that take turns, with no signal."""

from types import SimpleNamespace
from typing import Annotated

import numpy as np
from pydantic import Field, InstanceOf

from matchinglaw.checks import Count
from matchinglaw.rules import Rng, State, Variables
from matchinglaw.schedules.base import Programme, Schedule
from matchinglaw.schedules.wrapper import Wrapper


class Turns(Wrapper):
    """A subclass says whose `turn` it is, and the `age` of the present block."""

    blocks: Annotated[tuple[InstanceOf[Schedule], ...], Field(min_length=1)]

    @property
    def parts(self) -> tuple[Schedule, ...]:
        return self.blocks

    def turn(self, state: State) -> int:
        raise NotImplementedError

    def age(self, state: State) -> int:
        raise NotImplementedError

    def pay(self, state: State, choice: int, rng: Rng) -> float:
        stay = self.stay_so_far(state, choice)
        reward = self.blocks[self.turn(state)].pay(state, choice, rng)
        if self.longest_delay:  # a switch counts even in a block that does not charge for it
            self.note_stay(state, choice, stay)
        return reward

    def _programme(self, states: SimpleNamespace) -> Programme:
        turns = np.asarray(self.turn(states))
        began = states.trial - self.age(states)
        rates = np.empty((len(turns), self.arms))
        has_rates = self._pays_as(Blocks) or self._pays_as(RandomBlocks)
        ends = np.bincount(turns, minlength=len(self.blocks)).cumsum()
        rows_by_block = np.split(np.argsort(turns, kind="stable"), ends[:-1])
        for block, rows in zip(self.blocks, rows_by_block, strict=True):
            inner = block._programme(SimpleNamespace(**{name: each[rows] for name, each in vars(states).items()}))
            began[rows], rates[rows] = np.maximum(began[rows], inner.began), inner.rates
            has_rates &= inner.rates is not None
        return Programme(began, rates if has_rates else None)


class Blocks(Turns):
    """Schedules that take turns, `length` trials each, without end and with no signal.

    They can be of any kind, and share the variables that have the same name. So bait stays on an arm from one block
    to the next, if the arm is a baited one in both. `state.trial` counts through all the blocks.

    >>> rich, lean = ml.Baited(0.3), ml.Baited(0.1)
    >>> ml.Blocks(ml.Concurrent(rich, lean), ml.Concurrent(lean, rich), length=200).arms
    2
    """

    length: Count

    def __init__(self, *blocks: Schedule, length: int) -> None:
        self._assign(blocks=blocks, length=length)
        self._require_fit()

    def turn(self, state: State) -> int:
        return state.trial // self.length % len(self.blocks)

    def age(self, state: State) -> int:
        return state.trial % self.length


class RandomBlocks(Turns):
    """Like `Blocks`, but each agent draws the length of each block evenly from the range `lengths`, ends included.

    With `shuffled`, the first block is any of them, and each later one is any of the others.

    >>> rich, lean = ml.Baited(0.3), ml.Baited(0.1)
    >>> task = ml.RandomBlocks(ml.Concurrent(rich, lean), ml.Concurrent(lean, rich), lengths=(40, 80))
    >>> trials = ml.simulate(ml.QLearner(), task, trials=1_000, record_every=1).to_trials()
    >>> bool(trials.groupby("block", observed=True).size()[:-1].between(40, 80).all())
    True
    """

    lengths: tuple[Count, Count]
    shuffled: bool

    def __init__(self, *blocks: Schedule, lengths: tuple[int, int], shuffled: bool = False) -> None:
        self._assign(blocks=blocks, lengths=lengths, shuffled=shuffled)
        self._require_fit()
        if self.lengths[0] > self.lengths[1]:
            raise ValueError(f"lengths gives the shortest block and then the longest, so cannot be {lengths}.")
        if any(isinstance(each, RandomBlocks) for block in blocks for each in block._family()):
            raise ValueError("RandomBlocks cannot hold RandomBlocks, since they would share one count. Use Blocks.")

    def start(self) -> Variables:
        return super().start() | {"_turn": np.int64(-1), "_age": np.int64(0), "_left": np.int64(0)}

    def turn(self, state: State) -> int:
        return state._turn % len(self.blocks)

    def age(self, state: State) -> int:
        return state._age

    def pay(self, state: State, choice: int, rng: Rng) -> float:
        if state._left == 0:
            is_first = state._turn < 0
            others = len(self.blocks) if is_first else len(self.blocks) - 1
            skipped = any_below(others, rng) if self.shuffled else 0
            state._turn = (state._turn + 1 + skipped) % len(self.blocks)
            state._left = self.lengths[0] + any_below(self.lengths[1] - self.lengths[0] + 1, rng)
            state._age = -1
        state._left -= 1
        state._age += 1
        return Turns.pay(self, state, choice, rng)

    @property
    def _traced(self) -> list[str]:
        return list(dict.fromkeys([*super()._traced, "_turn", "_age"]))


def any_below(count: int, rng: Rng) -> int:
    return int(rng.random() * count)
