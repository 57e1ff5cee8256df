"""A compiled rule means what Python means, or is refused, however rare the branch that would differ."""

import builtins
import math
import re

import numpy as np
import pandas as pd
import pytest

import matchinglaw as ml
from matchinglaw.simulation.engines import compiler, plain
from matchinglaw.simulation.engines.compiler import subset

from .random_rules import SCHEDULE, as_function, compare, compile_together, learner_of, verdict

# In these, `z` starts as another name for state.old, `weights` is a tuple, and state.t starts as Python's 0.
HONEST = [
    "state.old[:] = state.q",
    "state.old = state.q.copy()",
    "state.q = state.q * 0.9 + rate",
    "q = state.q\nstate.q += 1\nstate.x = q[0]",
    "state.q = same(state.q)",
    "state.q = state.q[::-1]",
    "state.q += state.q[::-1]",
    "state.q[1:] -= state.q[:-1]",
    "state.q[:] = state.q[::-1]",
    "state.m += state.m[0]",
    "state.q[choice] += bump(state.q)",
    "state.q[state.q > 0] = 5.0\nstate.old[state.seen] += 1",
    "e = np.exp(state.q - state.q.max())\nstate.old = e / e.sum()",
    "state.old = (np.arange(3) == choice) * reward + np.array([0, 0.5, a]) * np.asarray(weights)",
    "state.old = np.array([each * rate for each in weights])",
    "left = (choice - 1) % 3\nstate.q[left] += state.q[choice - 3] + state.m[-1, choice]",
    "choice = choice - 2\nstate.q[choice] += 1\nstate.x = state.m[choice, 0]",
    "state.x = int(state.q[0] > 0) + (state.q[1] > 0) + (choice == 0) * (reward > 0) - ((choice == 0) - state.x)",
    "state.x = round(state.trial / 2) + -state.trial // 3 + state.trial % -7 + int(-0.7) + state.k // -2",
    "state.x = (state.trial + 1) ** -1 + state.trial**12 / 1e20 + 2**-state.k",
    "state.x = min(1.0, math.nan * a) + max(state.q) + sum(weights)",
    "state.x = 1 / state.q[0]",
    "for arm in range(3):\n    state.old[arm] = state.q[arm] // 0.1 + state.q[arm] % -1.5",
    "state.old = np.abs(state.q) ** 0.5 + state.counts // 2 + state.counts % -3",
    "state.old = 1 / np.sign(-0.0 * state.q)\nstate.x = 1 / np.sign(-0.0 * state.q[0])",
    "state.old = np.cumsum(state.q**2) + np.abs(state.m).cumsum()[:3] + np.sign(state.counts.cumsum())",
    "state.k = state.seen.any()\nstate.old = np.clip(state.q, 0.0, None) + state.q.clip(-1, rate)",
    "state.x = rng.normal(2, scale=0.5)",
    "if choice == 0:\n    b = 1\nelif choice > 0:\n    b = 2.5\nstate.x = b",
    "for arm in range(3):\n    a += state.q[arm]\nstate.x = arm",
    "if reward > 5:\n    raise ValueError(f'{reward} is too much')",
]
# Compiled code cannot do these, and leaves them to plain Python.
SETTLED = [
    "state.x = (state.trial + 3) * 2**62 % 7",
    "state.x = (2**62 + state.trial + 2**62) % 7",
    "state.x = (state.trial << 62) % 7",
    "state.x = ((state.t + 3) ** 40 + 1) % 7",
    "state.x = math.exp(709.5) / 1e300",
    "state.x = halve(1.0, state.q[0] * 0)",
    "state.old = np.clip(state.q, -1.0, a * math.nan)",
    "state.x = math.copysign(1.0, -(state.t - state.t))",
    "state.old = 1 / (-np.zeros(3)) ** 0.5",
    "state.old = np.power(np.full(3, -math.inf), 0.5)",
    "state.old = 1 / np.cumsum(-np.zeros(3))",
    "state.old = 1 / (-np.zeros(3)).cumsum()",
]
MISTAKES = {
    "if reward > 5:\n    b = 0.5\nstate.q[0] *= b": "cannot access local variable 'b'",
    "state.q[0] = min(1.0, math.sqrt(-1 - abs(state.q[0])))": "expected a nonnegative input",
    "state.x = min(1.0, math.exp(800 + a))": "OverflowError",
    "state.x = min(1.0, a / (reward - reward))": "ZeroDivisionError",
    "state.x = state.trial % (choice - choice)": "ZeroDivisionError",
    "state.x = min(1.0, (a - 1) ** 0.5)": "complex",
    "state.x = state.counts[0] ** -1": "negative integer powers",
    "state.x = int(a * math.nan)": "NaN",
    "choice += 3\nstate.q[choice] = 1": "beyond the end",
    "state.x = state.q[i - 5]": "beyond the end",
    "state.counts[choice] += 0.2": "whole numbers",
    "state.k = a": "whole numbers",
    "state.q += state.old[1:]": "broadcast",
    "state.q[state.seen[1:]] = 0.0": "did not match",
    "a = state.q[choice + 3]\nwhile a != 77:\n    a += 0": "beyond the end",
    "a = min(1.0, math.log(a - a))\nwhile a != 77:\n    a += 0": "expected a positive input",
    "assert reward > 5, 'too little'": "too little",
}
REFUSED = {
    "state.old = state.q": r"second name.*state.old\[:\] =",
    "state.old = same(state.q[::-1])": "second name",
    "z = state.q * 2\nstate.old = z\nz[0] = 1.0": "two names",
    "z = state.q\nstate.q = state.q + 1": r"old array.*\.copy\(\)",
    "z = state.q\nrenew(state)": "replaces state.q",
    "for a in state.q:\n    state.q = state.q + 1": "replaces state.q",
    "state.seen[state.seen[::-1]] = False": "overlap",
    "state.q[0] += (state.q[0] > 0) + (state.q[1] > 0)": r"truth values.*int\(\)",
    "a = 0 if choice else state.q[0] > 0\nstate.x = a + a": "truth values",
    "state.x = state.seen[0] * state.seen[1] + state.seen[2]": "truth values",
    "state.x = np.exp(state.q[0] > 0)": "truth value|float32",
    "state.x = state.q[reward > 0]": "truth value|cannot do",
    "z = np.full(3, state.t)\nz[0] = 0.5": "whole numbers in Python",
    "b = [0, 0]\nb[i] = 0.5": "mixes kinds",
    "state.counts[:] = state.q": "stores floats",
    "state.x = (weights * 2)[0]": r"tuple as an array.*np.asarray",
    "state.x = same(weights).sum()": "tuple as an array",
    "state.old = state.q // 0.1": "floats in an array.*for loop",
    "state.q %= -1.5": "floats in an array",
    "state.x = round(a, 2)": "these arguments",
    "np.exp(state.q, state.q[::-1])": "these arguments",
    "state.x = np.argsort(state.q)[0]": "cannot use argsort",
    "state.x = np.float32(a)": "cannot use float32",
    "state.x = sum(each for each in state.q)": "generator",
    "state.x = {0: 1.0}[choice]": "does not compile",
    "try:\n    state.x = 1 / a\nexcept ZeroDivisionError:\n    pass": "Cannot compile",
    "state.trial = 0": "cannot change trial",
}


def rarely(body):
    return "if state.trial == 41:\n" + "\n".join(f"    {line}" for line in body.splitlines())


@pytest.fixture(scope="module")
def learner_for():
    bodies = [*HONEST, *map(rarely, [*SETTLED, *MISTAKES])]
    learner, refusals = compile_together({at: as_function(at, body) for at, body in enumerate(bodies)})
    assert not refusals
    return lambda body: learner(bodies.index(body))


@pytest.mark.parametrize("body", HONEST)
def test_an_honest_rule_agrees_with_no_help_from_plain_python(learner_for, body, monkeypatch):
    assert verdict(learner_for(body), seed=1) == "agrees"
    monkeypatch.delattr(plain, "simulator")
    ml.simulate(learner_for(body), SCHEDULE, 60, 3, seed=1)


@pytest.mark.parametrize("body", SETTLED)
def test_plain_python_settles_what_compiled_code_doubts(learner_for, body):
    assert verdict(learner_for(rarely(body)), seed=1) == "agrees"


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(("body", "message"), MISTAKES.items())
def test_a_mistake_on_a_rare_branch_is_pythons_own_error(learner_for, body, message, compiled):
    ml.simulate(learner_for(rarely(body)), SCHEDULE, 41, 3, compiled=compiled)
    with pytest.raises(ValueError, match=message):
        ml.simulate(learner_for(rarely(body)), SCHEDULE, 60, 3, compiled=compiled)


@pytest.mark.parametrize(("body", "message"), REFUSED.items())
def test_the_rest_is_refused_before_any_trial_with_its_line(body, message):
    learner, _ = learner_of({0: as_function(0, rarely(body))})
    with pytest.raises(ValueError, match=f"(?s){message}") as refusal:
        ml.simulate(learner(0), SCHEDULE, 1)
    quoted = re.search(r"line \d+ of rules from 0: (.*)", str(refusal.value))[1]
    assert quoted in body or "self.weights" in quoted  # a tuple is refused where it is passed


def test_random_rules_agree_or_are_refused():
    found = dict(compare(range(20)))
    assert not {source: each for source, each in found.items() if each.startswith("DIFFERS")}
    assert list(found.values()).count("agrees") >= 10


class Overflowing(ml.Learner):
    """Now and then, an agent needs a whole number of more than 64 bits."""

    chance: float = 1e-4

    def start(self, arms):
        return {"q": np.zeros(arms), "recent": ml.Cycle(np.zeros(3))}

    def policy(self, state):
        ml.softmax(state.q, state.p)

    def learn(self, state, choice, reward, rng):
        factor = 2**62 if rng.flip(self.chance) else 1
        state.q[choice] += 0.1 * (reward - state.recent - state.q[choice]) + (state.trial * factor % 7) / 100
        state.recent = reward


def test_a_doubt_in_one_lane_changes_no_agents_run():
    slow, quick = (ml.simulate(Overflowing(), SCHEDULE, 700, 80, 1, 50, compiled=each) for each in (False, True))
    assert not np.array_equal(slow.state["q"], ml.simulate(Overflowing(0.0), SCHEDULE, 700, 80, 1, 50).state["q"])
    np.testing.assert_array_equal(slow.choices, quick.choices)
    np.testing.assert_allclose(slow.state["q"], quick.state["q"], atol=1e-12)


def test_a_rule_that_is_always_in_doubt_says_why_it_is_slow(monkeypatch):
    monkeypatch.setattr(compiler, "MANY_DOUBTS", 50)
    with pytest.warns(UserWarning, match="Overflowing on Concurrent is slow"):
        ml.simulate(Overflowing(1.0), SCHEDULE, 100)


class Wild(ml.QLearner):
    """Its logarithm fails for the lower part of the range that is searched."""

    ranges = {"learning_rate": (0.0, 1.0)}

    def learn(self, state, choice, reward, rng):
        state.value[choice] += min(self.learning_rate, 9 + math.log(self.learning_rate - 0.2)) * (reward - 0.3)


def test_a_search_takes_parameters_that_break_the_arithmetic_as_impossible():
    trials = pd.DataFrame({"choice": [0, 1, 1, 0, 1, 1, 1, 0] * 5, "reward": [1, 0, 1, 0, 0] * 8})
    slow, quick = (ml.fit_learner(Wild, trials, starts=4, compiled=each) for each in (False, True))
    assert quick.parameters["learning_rate"].item() > 0.2
    assert quick.log_likelihood == pytest.approx(slow.log_likelihood, rel=1e-4)


def test_a_rule_means_the_same_whatever_module_it_is_in():
    def learn(self, state, choice, reward, rng):
        left = (choice - 1) % len(state.p)
        state.value[left] += 0.1 * (reward - state.value[left])
        state.value[choice + (state.trial == 333) * 3] += 0.0

    learn.__module__ = "matchinglaw.learners.mine"
    moved = type("Moved", (ml.QLearner,), {"learn": learn, "__module__": learn.__module__})()
    slow, quick = (ml.simulate(moved, SCHEDULE, 300, compiled=each).state["value"] for each in (False, True))
    np.testing.assert_allclose(slow, quick)
    with pytest.raises(ValueError, match="beyond the end"):
        ml.simulate(moved, SCHEDULE, 400)


OWN_LOOP = """
import os, re, numba, numpy as np, matchinglaw as ml

def code_of_a_new_function():
    @numba.njit
    def total(values):
        for step in range(40):
            values[step] = np.sqrt(values[step] * values[step + 1] + values[0]) / values[step + 2]
        for step in range(70):
            values[0] = values[0] * 3 + 1

    total(np.ones(50))
    return re.findall(r"fmul|fdiv", total.inspect_llvm(total.signatures[0]))

before = code_of_a_new_function(), dict(os.environ)
ml.simulate(ml.FixedPolicy([0.5, 0.5]), ml.SelfControl(), 1)
print(before == (code_of_a_new_function(), dict(os.environ)))
"""


def test_compiling_leaves_llvm_and_the_environment_as_they_were(python, tmp_path):
    assert python("-c", OWN_LOOP, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "True\n"


def test_the_reference_page_lists_the_functions_that_compile(root):
    page = (root / "book/reference/rules.md").read_text(encoding="utf-8")
    rows = dict(re.findall(r"^\| (.*?) \| `([\w ]+)` \|$", page.partition("\n## ")[0], re.M))
    in_numpy = [getattr(np, name) for kind, names in rows.items() if "NumPy" in kind for name in names.split()]
    built_in = [getattr(builtins, name) for name in rows["Built in"].split()]
    listed = {*in_numpy, *built_in, *(getattr(math, name) for name in rows["`math`"].split())}
    assert listed - {sum} == {
        each for each in [*subset.COMPUTING, *subset.COLLECTING, *subset.PLAIN] if callable(each)
    } - {slice, np.bool_, np.int64, np.float64, subset.as_base, subset.insist}
    assert set(rows["An array's own"].split()) == set(subset.ARRAY_ATTRIBUTES)
