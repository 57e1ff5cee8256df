import _thread
import math
import signal
import threading
import tracemalloc

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import matchinglaw as ml
from matchinglaw.simulation.engines import workers
from matchinglaw.simulation.engines.compiler import numerics
from matchinglaw.simulation.engines.starts import stream_states

TWO = ml.Concurrent(ml.Baited(0.3), ml.Baited(0.1))
PAIRS = [
    (ml.Reinforce(0.05, horizon=3), TWO),
    (ml.OperantPerceptron(), ml.TrainingSet(epochs=4)),
    (ml.Thompson(), ml.Blocks(TWO, ml.Concurrent(ml.Unbaited(0.2), ml.Baited(0.5)), length=7)),
]


def test_a_run_is_the_notes_rule_on_numpys_own_random_stream():
    run = ml.simulate(ml.Reinforce(0.1, beta=0.5), TWO, 2_000, agents=12, seed=7, record_every=1)
    for agent in (0, 11):
        bits = np.random.SFC64()
        bits.state = bits.state | {"state": {"state": stream_states(7, 12)[:, agent].view(np.uint64)}}
        rng, q, trace, bait, expected = np.random.Generator(bits), 0, 0, [False, False], []
        for _ in range(2_000):
            p = 1 / (1 + math.exp(-q))
            first = rng.random() < p
            bait = [rng.random() < rate or held for rate, held in zip((0.3, 0.1), bait, strict=True)]
            reward, bait[not first] = bait[not first], False
            trace = 0.5 * trace + first - p
            q += 0.1 * reward * trace
            expected.append(q)
        np.testing.assert_allclose(run.state["log_odds"][agent, :, 0], expected, atol=1e-10)


def test_the_exponential_is_within_two_ulps_of_numpys():
    exp = numba.njit(numerics.exp)
    x = np.concatenate([np.random.default_rng(0).uniform(-1, 1, (3, 20_000)) * [[1e-3], [2], [708]]], axis=None)
    np.testing.assert_array_max_ulp(np.array([exp(each) for each in x.tolist()]), np.exp(x), 2)
    assert [exp(x) for x in (-1e300, -800.0, 0.0)] == [0, 0, 1]


def test_the_logarithm_and_cosine_of_the_draws_agree_with_numpys():
    numba.extending.register_jitable(numerics.polynomial)
    log, cosine = numba.njit(numerics.log_of_fraction), numba.njit(numerics.cosine_of_turn)
    draws, powers = np.random.default_rng(0).random(50_000), 0.5 ** np.arange(0, 53.5, 0.5)
    x = np.concatenate([draws, powers, 1 - powers[1:]])
    np.testing.assert_array_max_ulp(np.array([log(each) for each in x.tolist()]), np.log(x), 2)
    np.testing.assert_allclose([cosine(each) for each in x.tolist()], np.cos(2 * np.pi * x), rtol=0, atol=1e-15)


@given(st.sampled_from(PAIRS), st.integers(0, 2**70), st.integers(1, 150), st.integers(1, 5), st.integers(1, 700))
def test_an_agent_depends_only_on_the_seed_and_its_index(pair, seed, agents, threads, every):
    whole = ml.simulate(*pair, 600, 150, seed, record_every=1, threads=1)
    part = ml.simulate(*pair, 600, agents, seed, record_every=every, threads=threads)
    assert np.array_equal(part.policy, whole.policy[:agents, part.trial - 1])
    assert np.array_equal(part.choices.cumsum(axis=1), whole.choices[:agents].cumsum(axis=1)[:, part.trial - 1])
    assert part.trial[-1] == 600


def test_agents_and_seeds_are_uncorrelated():
    runs = [ml.simulate(ml.Reinforce(eta=0), TWO, 10_000, 20, seed, record_every=1) for seed in (0, 1)]
    correlations = np.corrcoef(np.vstack([run.choices[..., 0] for run in runs])) - np.eye(40)
    assert abs(correlations).max() < 4.5 / 100


@pytest.mark.parametrize("arms", [2, 3])
@pytest.mark.parametrize(
    "learner", [ml.Reinforce(1e6), ml.Reinforce(initial=-1e300), ml.OperantPerceptron(1e6), ml.QLearner(1, 1e6)]
)
def test_extreme_log_odds_stay_finite(learner, arms):
    run = ml.simulate(learner, ml.Concurrent(*[ml.Baited(0.3)] * arms), 500, 9)
    assert all(np.isfinite(each).all() for each in run.state.values())
    np.testing.assert_allclose(run.policy.sum(axis=2), 1)


def test_memory_does_not_grow_with_the_trials():
    ml.simulate(ml.Reinforce(), TWO, 1)
    tracemalloc.start()
    ml.simulate(ml.Reinforce(), TWO, 5_000_000, 8, record_every=5_000_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500_000


def test_output_that_cannot_fit_is_refused_with_its_size_and_a_remedy():
    with pytest.raises(MemoryError, match=r"need [\d,.]+ GB.*record_every"):
        ml.simulate(ml.Reinforce(), TWO, 10**9, 10**4, record_every=1)


@pytest.fixture
def ctrl_c():
    """A shell has its background jobs ignore Ctrl-C."""
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, usual)


def test_a_long_run_shows_progress_and_ctrl_c_stops_it(monkeypatch, capsys, ctrl_c):
    ml.simulate(ml.Reinforce(), TWO, 1)
    monkeypatch.setattr(workers, "PATIENCE", 0.05)
    threading.Timer(0.7, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        ml.simulate(ml.Reinforce(), TWO, 10**14, 100)
    assert "trial" in capsys.readouterr().err
    assert not [
        each for each in threading.enumerate() if each.name.startswith("ThreadPoolExecutor") and each.is_alive()
    ]


def test_frames_hold_the_same_numbers_as_the_arrays():
    run = ml.simulate(ml.QLearner(), TWO, 50, 3, record_every=1)
    row = run.to_frame().set_index(["agent", "trial", "arm"]).loc[2, 10, 1]
    assert (row["policy"], row["value"]) == (run.policy[2, 9, 1], run.state["value"][2, 9, 1])
    last = run.to_trials(block_length=20).query("subject == '3'")
    assert last["choice"].tolist() == run.choices[2].argmax(axis=1).tolist()
    assert last["reward"].sum() == run.rewards[2].sum() and last["block"].nunique() == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ml.simulate(ml.Reinforce(), TWO, 0), "trials cannot be 0"),
        (lambda: ml.simulate(ml.Reinforce(), TWO, 5, seed=-1), "seed cannot be -1"),
        (lambda: ml.simulate(ml.Reinforce(), TWO, 10**30), "trials cannot be"),
        (lambda: ml.simulate(TWO, ml.Reinforce(), 5), "a learner and then a schedule"),
        (lambda: ml.simulate(ml.Reinforce(), ml.TrainingSet(), 5), "one stimulus at a time"),
        (lambda: ml.simulate(ml.Reinforce(), TWO, 500).to_trials(), "record_every=1"),
        (lambda: ml.simulate(ml.Reinforce(), TWO, 3, record_every=2).to_trials(), "record_every=1"),
        (lambda: ml.simulate(ml.LinearPerceptron(50), TWO, 5_000), "diverged"),
    ],
)
def test_bad_requests_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
