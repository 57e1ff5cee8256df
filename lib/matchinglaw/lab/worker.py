"""Run the lab's experiment in plain Python, and return what the page draws."""

import json
import linecache
import traceback
from typing import Any

import numpy as np

from matchinglaw.simulation.errors import place
from matchinglaw.simulation.run import Run
from matchinglaw.simulation.simulate import simulate

FILE = "your rule"
STRETCHES = 10  # the matching plot has a point for each arm in each stretch of the run


def run_experiment(source: str) -> str:
    """Run `source`, which sets `learner`, `schedule` and `settings`. Return the results, or an `error`, as JSON."""
    linecache.cache[FILE] = (len(source), None, source.splitlines(keepends=True), FILE)  # so errors can quote a line
    names: dict[str, Any] = {"__name__": "__main__"}
    try:
        exec(compile(source, FILE, "exec"), names)  # the reader's own code, in their own browser, when they ask
        run = simulate(names["learner"], names["schedule"], **names["settings"], compiled=False)
    except (Exception, SystemExit) as error:
        return json.dumps({"error": message_of(error)})
    return json.dumps(summarize(run))


def message_of(error: BaseException) -> str:
    if isinstance(error, SyntaxError):
        return f"{error.msg}{place(FILE, error.lineno or 0)}"
    innermost = traceback.extract_tb(error.__traceback__)[-1]
    where = place(FILE, innermost.lineno or 0) if innermost.filename == FILE else ""
    return f"{error}{where}" if isinstance(error, ValueError) else f"{type(error).__name__}: {error}{where}"


def summarize(run: Run) -> dict[str, Any]:
    """A learner that has outputs is shown by those, as in Dawson et al.'s figure. Any other, by its policy."""
    outputs = run.state.get("output")
    if outputs is not None and outputs.shape == run.policy.shape:
        title, curves = "Output", outputs
    else:
        title, curves = "Probability of choice", run.policy
    late = run.late()
    late_totals = np.array([late.choices.sum(axis=(0, 1)), late.rewards.sum(axis=(0, 1))])
    return {
        "trial": run.trial.tolist(),
        "curveTitle": title,
        "curves": by_arm(curves.mean(axis=0)),
        "choiceShares": by_arm(shares(by_stretch(run.choices))),
        "rewardShares": by_arm(shares(by_stretch(run.rewards))),
        "late": by_arm(shares(late_totals)),
        "choices": run.choices.sum(axis=(0, 1)).tolist(),
        "reward": float(np.nan_to_num(run.rewards.sum())),
    }


def by_stretch(counts: np.ndarray) -> np.ndarray:
    """Sum counts of shape (agents, records, arms) into (stretches, arms)."""
    starts = np.unique(np.linspace(0, counts.shape[1], STRETCHES, endpoint=False).astype(int))
    return np.add.reduceat(counts.sum(axis=0), starts)


def shares(counts: np.ndarray) -> np.ndarray:
    totals = counts.sum(axis=1, keepdims=True)
    return counts / np.where(totals > 0, totals, np.nan)


def by_arm(values: np.ndarray) -> list[list[float | None]]:
    """Return a list for each column, with None for the numbers that JSON cannot hold."""
    return [[float(each) if np.isfinite(each) else None for each in column] for column in values.T]
