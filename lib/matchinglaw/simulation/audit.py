"""Play a reader's rule in both engines, and refuse the compiled one if it differs."""

from typing import NamedTuple

import numpy as np

from matchinglaw.simulation import plain
from matchinglaw.simulation.errors import BOOKKEEPING, RuleError
from matchinglaw.simulation.layout import Layout, block_of
from matchinglaw.simulation.setup import Advance, Begin, Blocks, Experiment

OPENING, WINDOW = 200, 20  # trials that are compared at the start of a run, and at each later check
MOST_WORDS = 2_000_000  # that a window may keep, so a huge rule is compared on fewer trials
ROUNDING = 1e-9


class Audit:
    """Compares the first agent's trials at the start of a run, at each quarter of it, and at its end."""

    def __init__(self, experiment: Experiment, columns: list[np.ndarray]) -> None:
        self.experiment = experiment
        self.most = max(2, MOST_WORDS // (experiment.mind.size + experiment.world.size))
        trials = experiment.trials
        later = [trials // 4, trials // 2, 3 * trials // 4, trials - WINDOW]
        self.marks = sorted({mark for mark in later if mark > OPENING - WINDOW})
        self.columns = {0: columns}
        # Mistakes show here first, where they are easier to explain than in the compiler.
        self.opening = self.history(plain.simulator(experiment), plain.LANES, 0)

    def watching(self, advance: Advance, blocks: Blocks) -> Advance:
        """Return a way to advance the first agents that also notes where they stand at each mark."""

        def advance_and_note(first: int, last: int) -> None:
            for mark in self.marks:
                if first < mark <= last:
                    advance(first, mark)
                    self.columns[mark] = [block[:, 0].copy() for block in blocks]
                    first = mark
            advance(first, last)

        return advance_and_note

    def history(self, begin: Begin, lanes: int, first: int) -> list[np.ndarray]:
        """Return the words of the mind and of the world after each trial of a window, shape (trials, slots)."""
        last = min(first + min(WINDOW if first else OPENING, self.most), self.experiment.trials)
        blocks = [block_of(column, lanes) for column in self.columns[first]]
        no_records = np.empty((1, 0, 0), dtype=np.int64)
        advance, rows = begin(blocks, (no_records, no_records), 1), []
        for trial in range(first, last):
            advance(trial, trial + 1)
            rows.append([block[:, 0].copy() for block in blocks[:2]])
        return [np.array(side) for side in zip(*rows, strict=True)]

    def compare(self, begin: Begin, lanes: int, firsts: list[int]) -> None:
        for first in firsts:
            meant = self.history(plain.simulator(self.experiment), plain.LANES, first) if first else self.opening
            layouts = [self.experiment.mind, self.experiment.world]
            require_agreement(layouts, meant, self.history(begin, lanes, first), first)


class Variable(NamedTuple):
    """A variable's values on each trial, as Python means them and as they are compiled."""

    layout: Layout
    name: str
    meant: np.ndarray
    compiled: np.ndarray


def require_agreement(layouts: list[Layout], meant: list[np.ndarray], compiled: list[np.ndarray], first: int) -> None:
    """Refuse a difference that comes at once. One that grows out of rounding is a sensitive rule's own doing."""
    variables = [
        Variable(layout, name, layout.pick(ours, name), layout.pick(theirs, name))
        for layout, ours, theirs in zip(layouts, meant, compiled, strict=True)
        for name in layout.variables
        if name != "_fault" and layout.slots[name].offset < ours.shape[1] and layout.starts[name].size
    ]
    gaps = np.array([relative_gaps(each.meant, each.compiled) for each in variables])
    widest = gaps.max(axis=0)
    if (widest <= ROUNDING).all():
        return
    trial = int((widest > ROUNDING).argmax())
    if widest[:trial].max(initial=0) > 1e-3 * ROUNDING:
        return
    apart = [each for each, gap in zip(variables, gaps[:, trial], strict=True) if gap > ROUNDING]
    paid_apart = any(each.name == "reward_sum" for each in apart)

    def unlikeliness(variable: Variable) -> tuple[bool, ...]:
        """The cause is more likely in a rule's own variables than in those that follow from them."""
        learnt_from_reward = paid_apart and variable.layout is layouts[0]
        return learnt_from_reward, variable.name in BOOKKEEPING, variable.name == "p"

    layout, name, ours, theirs = min(apart, key=unlikeliness)
    title = layout.title
    if name in BOOKKEEPING and paid_apart:
        title, name = layouts[-1].title, "the reward"
    with np.printoptions(threshold=6, precision=10):
        raise RuleError(
            f"{title} would mean something else if it were compiled. On trial {first + trial:,}, {name} is "
            f"{ours[trial]} in Python and {theirs[trial]} compiled. Give compiled=False, or set the elements of its "
            "arrays one by one in a loop, with no array under two names and no sums of truth values."
        )


def relative_gaps(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Return the largest difference on each trial, relative to the value or to a thousandth."""
    a, b = (each.reshape(len(each), -1).astype(float) for each in (ours, theirs))
    with np.errstate(all="ignore"):
        gaps = np.nan_to_num(abs(a - b) / np.maximum(abs(a), 1e-3), nan=1.0)
    return np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, gaps).max(axis=1)
