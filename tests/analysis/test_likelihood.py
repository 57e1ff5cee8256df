import dataclasses
import math

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import matchinglaw as ml
from matchinglaw.analysis.box import Box
from matchinglaw.analysis.cohort import gather
from matchinglaw.analysis.hessian import standard_errors
from matchinglaw.simulation.replay import Replay

RICH, LEAN = ml.Baited(0.4), ml.Baited(0.1)
BLOCKS = ml.Blocks(ml.Concurrent(RICH, LEAN), ml.Concurrent(LEAN, RICH), length=60)
TRUTHS = [
    ml.Reinforce(0.4, beta=0.5),
    ml.OperantPerceptron(1.5, spread=0),
    ml.QLearner(0.3, 4),
    ml.WinStayLoseShift(0.8, 0.4),
    ml.LocalMatching(0.2, 0.03),
    ml.Melioration(0.4, 0.5),
    ml.StochasticSynapses(0.4, 0.2, 4),
]


def subjects(learner, trials, agents=1):
    return ml.simulate(learner, BLOCKS, trials, agents, seed=3, record_every=1)


def plain_q(trials, rate, beta, initial=0.5):
    total = 0
    for _, session in trials.dropna().groupby(["subject", "session"], observed=True):
        values = np.full(2, initial)
        for choice, reward in zip(session["choice"], session["reward"], strict=True):
            total += special.log_softmax(beta * values)[choice]
            values[choice] += rate * (reward - values[choice])
    return total


@pytest.mark.parametrize("truth", TRUTHS, ids=lambda each: type(each).__name__)
def test_the_likelihood_uses_the_probabilities_that_the_simulation_did(truth):
    run = subjects(truth, 3_000)
    fit = ml.fit_learner(type(truth), run, fixed=dataclasses.asdict(truth))
    used = np.vstack([[0.5, 0.5], run.policy[0, :-1]])
    assert fit.log_likelihood == pytest.approx(np.sum(run.choices[0] * np.log(used)))
    np.testing.assert_allclose(fit.to_frame()[["p_1", "p_2"]], used)


@pytest.mark.parametrize("truth", TRUTHS, ids=lambda each: type(each).__name__)
def test_parameters_are_recovered_and_their_errors_have_the_right_size(truth):
    fit = ml.fit_learner(type(truth), subjects(truth, 4_000, 40))
    scores = (fit.parameters - [getattr(truth, name) for name in fit.parameters]) / fit.errors
    assert (scores.mean().abs() < 4 / np.sqrt(40)).all() and scores.std().between(0.6, 1.5).all()


def test_the_fit_is_the_optimum_of_a_plain_likelihood_with_sessions_and_missed_trials():
    table = subjects(TRUTHS[2], 600).to_trials().assign(session=np.arange(600) % 3)
    table.loc[table.index[::11], "choice"] = np.nan
    trials = ml.read_trials(table)
    fit = ml.fit_learner(ml.QLearner, trials)
    plain = optimize.minimize(lambda x: -plain_q(trials, *x), [0.3, 3], method="Nelder-Mead")
    assert fit.log_likelihood == pytest.approx(plain_q(trials, *fit.parameters.iloc[0]))
    assert fit.log_likelihood >= -plain.fun - 1e-6
    assert (fit.aic, fit.bic) == pytest.approx(-2 * fit.log_likelihood + np.array([4, 2 * np.log(545)]))


def test_a_parameter_that_sets_the_starting_state_can_be_fitted():
    trials = ml.read_trials(subjects(TRUTHS[2], 300).to_trials().assign(session=np.arange(300) // 20))
    fit = ml.fit_learner(ml.QLearner, trials, free={"initial": (0, 1)}, starts=1)
    assert fit.log_likelihood == pytest.approx(plain_q(trials, *fit.parameters.iloc[0]))


def test_held_out_sessions_are_scored_by_a_fit_to_the_others():
    trials = ml.read_trials(subjects(TRUTHS[2], 900).to_trials().assign(session=np.arange(900) // 300))
    expected = 0
    for session in "012":
        fit = ml.fit_learner(ml.QLearner, trials[trials["session"] != session])
        expected += plain_q(trials[trials["session"] == session], *fit.parameters.iloc[0])
    assert ml.fit_learner(ml.QLearner, trials, folds=3).held_out == pytest.approx(expected, abs=0.01)


def test_a_single_session_is_scored_in_consecutive_folds_that_the_learner_lives_through():
    trials = subjects(TRUTHS[2], 400).to_trials()

    def second_half(x):
        return plain_q(trials, *x) - plain_q(trials[:200], *x)

    halves = [lambda x: plain_q(trials[:200], *x), second_half]
    peaks = [optimize.minimize(lambda x, f=f: -f(x), [0.3, 3], method="Nelder-Mead").x for f in halves]
    expected = halves[0](peaks[1]) + halves[1](peaks[0])
    assert ml.fit_learner(ml.QLearner, trials, folds=2).held_out == pytest.approx(expected, abs=0.02)


def test_a_parameter_is_freed_by_name_and_prediction_errors_are_reported():
    fit = ml.fit_learner(ml.QLearner, subjects(ml.QLearner(0.3, 4, forgetting=0.2), 20_000), free=["forgetting"])
    assert abs(fit.parameters["forgetting"] - 0.2).item() < 4 * fit.errors["forgetting"].item()
    frame = fit.to_frame()
    expected = frame["reward"] - np.where(frame["choice"] == 0, frame["value_1"], frame["value_2"])
    np.testing.assert_allclose(frame["prediction_error"], expected)
    assert "prediction_error" not in ml.fit_learner(ml.Reinforce, frame[:99]).to_frame().columns[len(frame.columns) :]


def test_a_start_that_is_the_same_at_both_ends_of_a_range_is_still_fitted():
    class Prior(ml.QLearner):
        prior: float = 0.3
        ranges = {"prior": (0.0, 1.0)}

        def start(self, arms):
            return {"value": np.array([4 * self.prior * (1 - self.prior), 0]), "_previous": -1}

    fit = ml.fit_learner(Prior, subjects(Prior(0.01, 3), 50, agents=200), fixed={"learning_rate": 0.01}, pooled=True)
    assert abs(fit.parameters["prior"].item() - 0.5) == pytest.approx(0.2, abs=0.05)


STARTS = {
    "copied": (lambda x: np.full(2, x), True),
    "arithmetic": (lambda x: np.ones(2) * (1 - x) ** 2 / 3, True),
    "listed": (lambda x: [-x, 2**x + x * np.float64(0.5)], True),
    "compared": (lambda x: np.full(2, max(x, 0.2)), False),
    "equal": (lambda x: np.full(2, 0.7 if x == 0 else x), False),
    "true": (lambda x: np.full(2, x or 0.7), False),
    "of a type": (lambda x: np.full(2, x if isinstance(x, float) else 0.0), False),
    "function": (lambda x: np.full(2, math.exp(x)), False),
}


@pytest.mark.parametrize(("first_values", "is_quick"), STARTS.values(), ids=STARTS)
def test_starts_and_properties_mean_the_same_for_many_guesses_as_for_one(first_values, is_quick):
    class Derived(ml.QLearner):
        prior: float = 0.3

        @property
        def bonus(self):
            return first_values(self.prior)

        def start(self, arms):
            return {"value": first_values(self.prior), "_previous": -1}

        def learn(self, state, choice, reward, rng):
            ml.QLearner.learn(self, state, choice, reward + self.bonus[choice], rng)

    sessions = gather(subjects(TRUTHS[2], 40), folds=0).sessions
    priors, first = np.linspace(0, 1, 11)[:, None], np.zeros(11, dtype=int)
    replay = Replay(Derived(), 2, ["prior"])
    alone = [Replay(Derived(prior=each), 2, [], compiled=False) for each in priors[:, 0]]
    expected = [each.log_likelihoods(sessions, np.empty((1, 0)), first[:1]).sum() for each in alone]
    assert replay.log_likelihoods(sessions, priors, first).sum(axis=1) == pytest.approx(expected, rel=1e-12)
    assert (replay.columns.__name__ == "all_at_once") == is_quick


def test_an_impossible_probability_never_raises_a_likelihood():
    class Overshoots(ml.WinStayLoseShift):
        gain: float = 0.5
        ranges = {"gain": (0.0, 2.0)}

        def learn(self, state, choice, reward, rng):
            state.stay, state._previous = self.gain if state.trial > 30 else 0.5, choice

    always_left = pd.DataFrame({"choice": [1] + [0] * 99, "reward": 0})
    assert ml.fit_learner(Overshoots, always_left).to_frame()["likelihood"].max() <= 1


@pytest.mark.parametrize("learner", [ml.OperantPerceptron, ml.Reinforce, ml.with_extras(ml.QLearner)])
def test_the_default_search_does_as_well_as_64_starts(learner):
    trials = subjects(ml.QLearner(0.5, 3, 0.4, 0.5), 1_500, agents=6).to_trials()
    usual, thorough = (ml.fit_learner(learner, trials, starts=each).scores["log_likelihood"] for each in (None, 64))
    assert (usual > thorough - 0.2).all()


def test_subjects_are_fitted_apart_unless_pooled():
    trials = subjects(TRUTHS[2], 500, 3).to_trials()
    apart, pooled = (ml.fit_learner(ml.QLearner, trials, pooled=each) for each in (False, True))
    alone = ml.fit_learner(ml.QLearner, trials.query("subject == '2'"))
    pd.testing.assert_series_equal(apart.parameters.loc["2"], alone.parameters.loc["2"])
    assert pooled.log_likelihood == pytest.approx(plain_q(trials, *pooled.parameters.loc["all"]))


def test_bounds_and_flat_likelihoods_are_flagged():
    fit = ml.fit_learner(ml.QLearner, subjects(TRUTHS[2], 2_000), free={"learning_rate": (0, 0.1)})
    assert fit.at_bound.iloc[0].tolist() == [True, False] and "at bound" in repr(fit)


def test_an_undetermined_parameter_leaves_the_others_their_errors():
    never_paid = pd.DataFrame({"choice": [0, 1, 1, 0, 0, 0, 1, 1, 1, 1, 1], "reward": 0})
    errors = ml.fit_learner(ml.WinStayLoseShift, never_paid).errors.iloc[0]
    assert errors["win_stay"] == np.inf and errors["lose_shift"] == pytest.approx(np.sqrt(0.3 * 0.7 / 10), rel=1e-3)


def test_parameters_that_act_only_as_a_product_are_undetermined_and_no_others():
    class Scaled(ml.QLearner):
        gain: float = 1.0

        def policy(self, state):
            for arm in range(len(state.p)):
                state.p[arm] = self.gain * self.inverse_temperature * state.value[arm]
            ml.softmax(state.p, state.p)

    run = subjects(TRUTHS[2], 1_000)
    errors = ml.fit_learner(Scaled, run, free={"gain": (0.5, 2)}).errors.iloc[0]
    assert errors["gain"] == errors["inverse_temperature"] == np.inf
    assert errors["learning_rate"] == pytest.approx(ml.fit_learner(ml.QLearner, run).errors.iloc[0, 0], rel=0.01)


@pytest.mark.parametrize(
    ("learner", "options", "message"),
    [
        (ml.QLearner, {"fixed": {"learning_rat": 0.1}}, "nearest is 'learning_rate'"),
        (ml.QLearner, {"free": {"learning_rate": (0, 2)}}, "learning_rate cannot be 2"),
        (ml.QLearner(), {}, "takes a class"),
        (ml.CovarianceRule, {"free": {"eta": (0, 1)}}, "no likelihood"),
        (ml.Thompson, {}, "nothing to fit"),
        (ml.QLearner, {"free": ["stickiness"]}, r"Give a range, as in free=\{'stickiness': \(-5, 5\)\}"),
        (ml.QLearner, {"by": "drug"}, "no column of conditions"),
        (ml.QLearner, {"hierarchical": True}, "three subjects"),
        (ml.Reinforce, {"fixed": {"beta": 0}, "free": {"horizon": (0, 5)}}, "floats"),
    ],
)
def test_bad_fits_are_named(learner, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ml.fit_learner(learner, subjects(TRUTHS[2], 50), **options)


def test_an_estimate_within_rounding_of_a_bound_is_at_the_bound():
    def score(places):
        return -places[:, 0] - (places[:, 1] - 0.5) ** 2 / (2 * 0.1**2)

    errors = standard_errors(score, Box({"low": (1, 2), "inside": (0, 1)}, {"low": 2}), np.array([1e-17, 0.5]))
    assert np.isnan(errors[0]) and errors[1] == pytest.approx(0.1)
