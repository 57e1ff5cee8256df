"""The plain engine: the trial loop run as it stands, for one agent at a time. It defines what a rule means."""

import bdb
import contextlib
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from matchinglaw.learners.base import Learner
from matchinglaw.rules import Rng, Rule
from matchinglaw.simulation import loop
from matchinglaw.simulation.engines.experiment import Advance, Begin, Blocks, Experiment, Records, varied
from matchinglaw.simulation.engines.layout import Layout
from matchinglaw.simulation.errors import explain
from matchinglaw.state import PlainState

LANES = 1


class Stream(Rng):
    """NumPy's SFC64 generator, from the four words of its state."""

    def __init__(self, words: np.ndarray) -> None:
        self._bits = np.random.SFC64(0)
        self._bits.state = {**self._bits.state, "state": {"state": words.astype(np.uint64)}}
        self.random = np.random.Generator(self._bits).random  # type: ignore[method-assign]

    def _words(self) -> np.ndarray:
        return self._bits.state["state"]["state"].view(np.int64)


@contextlib.contextmanager
def explaining(learner: Rule, schedule: Rule | None, mind: PlainState) -> Iterator[None]:
    """Turn what a rule raises into a short error. A number that is not finite is caught where it matters."""
    try:
        with np.errstate(all="ignore"):
            yield
    except bdb.BdbQuit:
        raise
    except Exception as error:
        raise explain(error, learner, schedule, mind.trial) from error


def simulator(experiment: Experiment, names: list[str]) -> Begin:
    usual, schedule, mind_layout, world_layout, trials = experiment

    def begin(make_blocks: Callable[[], Blocks], values: np.ndarray, records: Records, every: int) -> Advance:
        blocks = make_blocks()

        def advance(first: int, last: int) -> int:
            for lane, own in enumerate(values):
                learner = varied(usual, names, own) if names else usual
                minds, worlds, streams = (block[:, lane] for block in blocks)
                mind, world, rng = mind_layout.unpack(minds), world_layout.unpack(worlds), Stream(streams)
                its_records = [each[lane : lane + 1] for each in records]
                with explaining(learner, schedule, mind):
                    everything = learner, mind, schedule, world, rng
                    loop.run_trials(experiment.play, everything, its_records, (first, last, trials, every))
                mind_layout.pack(mind, minds)
                world_layout.pack(world, worlds)
                streams[:] = rng._words()
            return last

        return advance

    return begin


def replayer(learner: Learner, layout: Layout, names: list[str]) -> Callable[..., None]:
    """Return a function that replays data once for each row of `values`, which holds the parameters `names`."""

    def replay(values: np.ndarray, columns: Any, words: np.ndarray, data: Any, records: list[np.ndarray]) -> None:
        rng = Stream(words)
        choices, rewards, offered, edges, begins, spans = data
        for at, (row, (start, end)) in enumerate(zip(values, spans, strict=True)):
            subject = choices, rewards, offered, edges[start : end + 1], begins[start:end]
            variant = varied(learner, names, row)
            fresh = layout.column if columns is None else columns[at]
            mind = layout.unpack(fresh)
            totals, before, after = (each[at : at + 1] for each in records)
            with explaining(variant, None, mind):
                try:
                    loop.replay_trials(variant, mind, rng, fresh[:, None], subject, (totals, before, after))
                except (ArithmeticError, ValueError) as error:
                    if before.size or not is_out_of_range(error):
                        raise
                    # A search tries wild values, and needs only to learn that these are bad.
                    lengths = np.diff(edges[start : end + 1])
                    totals.view(float)[0, : len(lengths), 0] = lengths * np.log(loop.LEAST_CHANCE)
        words[:] = rng._words()

    return replay


def is_out_of_range(error: Exception) -> bool:
    """Tell whether arithmetic met a number that it cannot take. `math` raises a mere ValueError for some."""
    is_from_math = re.match("expected a .* (input|range)|math domain error|cannot convert float NaN", str(error))
    return isinstance(error, ArithmeticError) or bool(is_from_math)
