"""The public data against values computed separately, and against the page that reports them."""

import numpy as np
import pandas as pd
import pytest

import matchinglaw as ml
from matchinglaw.data import public
from matchinglaw.reporting.matching import matching_findings
from matchinglaw.reporting.settings import Settings
from matchinglaw.reporting.study import Study


@pytest.mark.parametrize(
    ("name", "sensitivity", "log_bias", "units", "extremes"),
    [("mice", 0.510950, 0.080558, 2_921, (0.368, 0.639)), ("pigeons", 0.507438, 0.121321, 841, (0.182, 1.027))],
)
def test_matching_fits_have_the_reference_values(public_folder, name, sensitivity, log_bias, units, extremes):
    fit = ml.fit_matching(ml.public_data(name))
    assert (fit.sensitivity, fit.log_bias, len(fit.units)) == pytest.approx((sensitivity, log_bias, units), abs=1e-6)
    assert tuple(fit.subjects["sensitivity"].agg(["min", "max"])) == pytest.approx(extremes, abs=5e-4)


def test_the_humans_chose_the_likelier_outcome_as_often_as_they_should(public_folder):
    last = ml.public_data("humans").query("trial > 200")
    assert (last["choice"] == "likelier").mean() == pytest.approx(0.770833, abs=1e-6)


def test_the_carried_table_is_what_the_pinned_source_gives(public_folder):
    carried = pd.read_csv(public.MICE)
    pd.testing.assert_frame_equal(carried, public.tabulate_mice(public.fetch("mice")), check_dtype=False)
    if (public_folder / "mice/trials.csv.gz").exists():
        flattened = pd.read_csv(public_folder / "mice/trials.csv.gz")
        assert (carried["choice"] == "left").equals(flattened["choice"] < 0)
        assert np.array_equal(carried[["reward", "left", "right"]], flattened[["reward", "p_left", "p_right"]])


def test_the_mice_need_no_download_and_score_as_in_a_separate_prototype(monkeypatch, tmp_path):
    monkeypatch.setenv("MATCHINGLAW_DATA", str(tmp_path))
    expected = {"Q-learning with forgetting": -92_808, "REINFORCE": -101_321, "Q-learning": -114_890}
    scores = ml.compare(ml.public_data("mice"), list(expected)).scores["held_out"]
    assert scores.to_dict() == pytest.approx(expected, abs=1) and not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["pigeons", "humans"])
def test_the_reference_page_gives_what_the_report_finds(public_folder, root, name):
    page = (root / "book/reference/public_data.md").read_text(encoding="utf-8").replace("−", "-")
    found = list(matching_findings(Study(Settings(data=name))))
    assert len(found) >= 2 and all(str(each.value) in page for each in found)
