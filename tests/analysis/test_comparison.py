"""Comparing models, contrasting conditions, pooling subjects and checking predictions."""

import threading

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import matchinglaw as ml
from matchinglaw.analysis import hierarchy
from matchinglaw.analysis.box import Box
from matchinglaw.analysis.likelihood import Fitting
from matchinglaw.simulation.engines import compiler
from matchinglaw.simulation.replay import Replay

RICH, LEAN = ml.Baited(0.4), ml.Baited(0.1)
TASK = ml.RandomBlocks(ml.Concurrent(RICH, LEAN), ml.Concurrent(LEAN, RICH), lengths=(30, 70), shuffled=True)
RATES = ["rate_1", "rate_2"]


def trials_of(learner, trials, agents, seed=0):
    return ml.simulate(learner, TASK, trials, agents, seed, record_every=1).to_trials()


def test_the_true_model_wins_by_the_paired_difference_of_held_out_scores():
    trials = trials_of(ml.QLearner(0.4, 4, 0.3), 1_000, 8)
    comparison = ml.compare(trials, ["reinforce", "Q-learning with forgetting", "Q-learning", "history regression"])
    assert comparison.winner == comparison.scores.index[0] == "Q-learning with forgetting"
    ours, theirs = (
        ml.fit_learner(*each, folds=5, **options).scores["held_out"] / 1_000
        for each, options in (((ml.QLearner, trials), {"free": ["forgetting"]}), ((ml.Reinforce, trials), {}))
    )
    expected = stats.ttest_rel(theirs, ours).confidence_interval()
    assert comparison.scores.loc["REINFORCE", ["low", "high"]].tolist() == pytest.approx(expected)


def test_two_forms_of_one_model_have_no_clear_winner_even_in_a_single_session():
    models = {
        "rates": ml.Model(
            ml.with_extras(ml.QLearner),
            fixed=dict.fromkeys(["forgetting", "kernel_weight", "kernel_rate", "side_bias"], 0),
        )
    }
    comparison = ml.compare(trials_of(ml.QLearner(0.3, 4), 2_000, 1), models | {"synapses": ml.StochasticSynapses})
    assert comparison.winner is None and "no clear winner" in repr(comparison)
    assert comparison.scores["held_out"].between(-2_000 * np.log(2), 0).all()


def test_a_lone_subjects_interval_comes_from_twenty_stretches_however_finely_it_is_searched():
    trials, rates = trials_of(ml.QLearner(0.3, 4), 4_000, 1), {"fast": 0.3, "slow": 0.1}
    settings = {name: {"learning_rate": rate, "inverse_temperature": 4} for name, rate in rates.items()}
    comparison = ml.compare(trials, {name: ml.Model(ml.QLearner, fixed=each) for name, each in settings.items()})
    fast, slow = (np.log(comparison.fits[name].to_frame()["likelihood"].to_numpy()) for name in rates)
    expected = stats.ttest_1samp((fast - slow).reshape(20, -1).mean(axis=1), 0).confidence_interval()
    found = comparison.difference("fast", "slow")
    assert [found.low, found.high] == pytest.approx(expected)


def test_no_model_predicts_a_coin_better_than_chance():
    trials = trials_of(ml.FixedPolicy([0.5, 0.5]), 200, 30)
    names = ["operant perceptron", "Q-learning with extras", "history regression"]
    assert (ml.compare(trials, names).scores["held_out"] < 6_000 * np.log(0.5)).all()


def test_a_model_that_cannot_take_the_data_is_skipped_with_the_reason():
    trials = trials_of(ml.QLearner(0.3, 4), 200, 2)
    comparison = ml.compare(trials.assign(reward=2 * trials["reward"] - 1), ["Q-learning", "operant perceptron"])
    assert "negative" in comparison.skipped["operant perceptron"] and comparison.winner is None


def experiment(paired, subjects=8):
    """Both conditions have a session 1, whose trials count from 1."""
    tables = [trials_of(ml.QLearner(0.3, each), 1_500, subjects, seed) for seed, each in enumerate((6, 2))]
    names = [tables[0]["subject"].astype(int) + each * subjects * (not paired) for each in (0, 1)]
    tables = [table.assign(subject=name, drug=drug) for table, name, drug in zip(tables, names, "ab", strict=True)]
    return pd.concat(tables, ignore_index=True)


@pytest.mark.parametrize("paired", [True, False])
def test_conditions_are_fitted_apart_and_contrasted_as_the_design_requires(paired, tmp_path):
    table = experiment(paired)
    table.to_csv(tmp_path / "drug.csv", index=False)
    fit = ml.fit_learner(ml.QLearner, ml.read_trials(tmp_path / "drug.csv", session="drug", keep=["drug"]), by="drug")
    for source in (table, tmp_path / "drug.csv"):
        np.testing.assert_allclose(ml.fit_learner(ml.QLearner, source, by="drug").parameters, fit.parameters)
    a, b = (ml.fit_learner(ml.QLearner, rows).parameters["inverse_temperature"] for _, rows in table.groupby("drug"))
    expected = stats.ttest_rel(b, a) if paired else stats.ttest_ind(b, a, equal_var=False)
    contrast = fit.contrast.loc["inverse_temperature"]
    assert [contrast["low"], contrast["high"]] == pytest.approx(expected.confidence_interval(), rel=1e-4)
    assert contrast["design"] == ("paired" if paired else "unpaired")

    matching = ml.fit_matching(table, by="drug")
    slope = matching.contrast.loc["sensitivity"]
    assert matching["b"].sensitivity == ml.fit_matching(table[table["drug"] == "b"]).sensitivity
    assert slope["difference"] == pytest.approx(matching["b"].sensitivity - matching["a"].sensitivity)
    assert slope["high"] < 0 and slope["design"] == contrast["design"]


def test_a_lone_subjects_conditions_are_contrasted_by_their_standard_errors():
    table = experiment(paired=True, subjects=1)[["choice", "reward", "drug"]]
    fit = ml.fit_learner(ml.QLearner, ml.read_trials(table, session="drug", keep=["drug"]), by="drug")
    assert fit.to_frame().loc[1_500, "p_1"] == 0.5
    assert fit.contrast.loc["inverse_temperature", "high"] < 0


def test_a_hierarchical_fit_agrees_with_integration_on_a_grid():
    # Win-stay has a binomial likelihood, so the whole posterior can be summed.
    learners = [ml.WinStayLoseShift(each, 0.5) for each in (0.55, 0.6, 0.7, 0.75, 0.8, 0.9, 0.95)]
    table = pd.concat([trials_of(each, 60, 1, at).assign(subject=at) for at, each in enumerate(learners)])
    fit = ml.fit_learner(
        ml.WinStayLoseShift, table.reset_index(drop=True), fixed={"lose_shift": 0.5}, hierarchical=True
    )
    choices, won = (table[name].to_numpy(float).reshape(7, 60) for name in ("choice", "reward"))
    stays, wins = (won[:, :-1] * (np.diff(choices) == 0)).sum(axis=1), won[:, :-1].sum(axis=1)
    centre, spread = np.linspace(-2, 3, 200)[:, None, None], np.linspace(0.005, 3, 300)[:, None]
    chance = special.ndtr(centre + spread * special.ndtri(np.linspace(0.005, 0.995, 100)))
    likelihoods = np.array([chance**k * (1 - chance) ** (n - k) for k, n in zip(stays, wins, strict=True)])
    posterior = likelihoods.mean(axis=3).prod(axis=0) * np.exp(-(centre**2 + spread**2) / 2)[..., 0]
    posterior /= posterior.sum()
    median = np.interp([0.5, 0.025, 0.975], posterior.sum(axis=1).cumsum(), special.ndtr(centre.ravel() + 0.0125))
    own = ((likelihoods * chance).mean(axis=3) / likelihoods.mean(axis=3) * posterior).sum(axis=(1, 2))
    assert fit.group.loc["win_stay", ["median", "low", "high"]].tolist() == pytest.approx(median, abs=0.025)
    assert (abs(fit.parameters["win_stay"] - own) < 0.25 * fit.errors["win_stay"]).all()


def test_hierarchical_intervals_cover_the_populations_medians():
    centre, spread, box, covered = np.array([-0.5, -0.1]), np.array([0.5, 0.2]), Box(ml.QLearner.ranges), []
    for seed in range(25):
        draws = centre + spread * np.random.default_rng(seed).standard_normal((12, 2))
        learners = [ml.QLearner(*own) for own in box.values(special.ndtr(draws))]
        tables = [trials_of(each, 150, 1, 20 * seed + at).assign(subject=at) for at, each in enumerate(learners)]
        group = ml.fit_learner(ml.QLearner, pd.concat(tables, ignore_index=True), hierarchical=True, seed=seed).group
        truth = box.values(special.ndtr(centre))
        covered += [*((group["low"] < truth) & (truth < group["high"]))]
    assert np.mean(covered) >= 0.9


def test_a_hierarchical_fit_says_when_its_chains_disagree(monkeypatch):
    monkeypatch.setattr(hierarchy, "MOST_SWEEPS", 1)
    with pytest.warns(UserWarning, match="poor approximation"):
        ml.fit_learner(ml.with_extras(ml.QLearner), trials_of(ml.QLearner(0.3, 4), 50, 20), hierarchical=True)


def test_fitted_subjects_behave_as_the_true_ones_do_on_the_datas_own_rates():
    trials = trials_of(ml.QLearner(0.4, 4, 0.3), 3_000, 10)
    again = ml.fit_learner(ml.QLearner, trials, free=["forgetting"]).simulate(baited=True)
    pd.testing.assert_frame_equal(again[["subject", "block", *RATES]], trials[["subject", "block", *RATES]])
    assert 0.4 < (again["choice"] == trials["choice"]).mean() < 0.8
    summary = ml.predictive_checks({"real": trials, "fitted": again}).summary
    for real, fitted in summary.loc[["switches", "sensitivity"]].to_numpy():
        assert abs(real - fitted) < real.high - real.low


def test_sessions_of_many_lengths_are_played_again_with_their_own_amounts_by_one_loop():
    trials = trials_of(ml.QLearner(0.3, 4), 500, 12)
    trials = trials[trials["trial"] <= 300 + 10 * trials["subject"].cat.codes.astype(int)]
    amount = 1 + (trials["block"].cat.codes + trials["subject"].cat.codes) % 3
    fit = ml.fit_learner(ml.QLearner, trials.assign(reward=trials["reward"] * amount))
    before = compiler.trial_loop.cache_info().currsize
    again = fit.simulate()
    assert compiler.trial_loop.cache_info().currsize <= before + 1
    # A block in which the subject never won on an arm does not show what that arm paid.
    was_shown = trials.groupby(["subject", "block", "choice"], observed=True)["reward"].max() > 0
    known = pd.MultiIndex.from_frame(again[["subject", "block", "choice"]]).isin(was_shown.index[was_shown])
    won = known & (again["reward"] > 0)
    assert won.sum() > 500 and (again["reward"][won] == amount[won]).all()


def test_a_fold_finds_its_own_peak_where_the_whole_data_prefer_another():
    """This mouse's best peak has a slow positive kernel. Without one of its folds, it has a fast negative one."""
    mice = ml.public_data("mice")
    mouse = mice[mice["subject"] == mice["subject"].unique()[3]]
    rule, fixed = ml.with_extras(ml.Reinforce), {"unrewarded_scale": 1, "beta": 0}
    fold, expected, signs = pd.factorize(mouse["session"], sort=True)[0] % 5, 0, set()
    for left_out in range(5):
        found = ml.fit_learner(rule, mouse[fold != left_out], fixed=fixed, starts=32).parameters.iloc[0]
        expected += ml.fit_learner(rule, mouse[fold == left_out], fixed=fixed | found.to_dict()).log_likelihood
        signs.add(np.sign(found["kernel_weight"]))
    assert signs == {-1, 1}
    assert ml.fit_learner(rule, mouse, fixed=fixed, folds=5).held_out == pytest.approx(expected, abs=0.5)


def test_ctrl_c_ends_a_search_that_is_under_way(monkeypatch):
    score, workers = Replay.log_likelihoods, []

    def interrupted(self, *arguments):
        if (thread := threading.current_thread()) is not threading.main_thread():
            workers.append(thread)
            has_begun.set()
            was_stopped.wait()
        return score(self, *arguments)

    def press_ctrl_c(*_):
        has_begun.wait()
        raise KeyboardInterrupt

    has_begun, was_stopped = threading.Event(), threading.Event()
    monkeypatch.setattr(Replay, "log_likelihoods", interrupted)
    monkeypatch.setattr(Fitting, "finish", press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        ml.fit_learner(ml.QLearner, trials_of(ml.QLearner(), 500, 1))
    was_stopped.set()
    workers[0].join()
    assert len(workers) == 1  # it made no further pass over the data


def test_the_checks_count_what_they_say():
    rates = np.repeat([[0.4, 0.1], [0.1, 0.4]], 30, axis=0)
    table = pd.DataFrame({"choice": [0] * 33 + [1] * 24 + [0, 1, 0], "reward": 1, "a": rates[:, 0], "b": rates[:, 1]})
    both = ml.read_trials(pd.concat([table.assign(rat=name) for name in "xy"], ignore_index=True), rates=["a", "b"])
    checks = ml.predictive_checks({"rats": both})
    assert checks.summary.loc["switches", "rats"] == pytest.approx(4 / 59)
    assert checks.stays.loc[[1, 20, 50], "rats"].tolist() == pytest.approx([57 / 60, 57 / 60, 0])
    assert checks.changes.loc[-1:4, "rats"].tolist() == [0, 0, 0, 0, 1, 1]
