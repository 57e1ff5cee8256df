"""The report's section on what, in the last few trials, predicts a choice."""

import pandas as pd

from matchinglaw import plots
from matchinglaw.analysis.estimates import Estimate
from matchinglaw.reporting.study import Study
from matchinglaw.reporting.words import Finding, Page, side_of, skip

FALSE_HABIT = 0.12  # a choice weight that a rule which is not linear in rewards can give
MOST_TICKS = 12


def weights_of(history: pd.DataFrame, term: str) -> list[Estimate]:
    """Return a term's weight at each lag, with the last trial's first."""
    rows = history[history["term"] == term]
    return [Estimate(row.weight, row.low, row.high) for row in rows.itertuples()]


def history_findings(study: Study) -> list[Finding]:
    if study.history is None:
        return []
    reward = weights_of(study.history, "reward")[0]
    choice = weights_of(study.history, "choice")[0]
    pull = side_of(reward, 0, "makes a return less likely", "has no clear effect", "makes a return more likely")
    habit = side_of(choice, 0, "tends to be reversed", "has no clear effect", "tends to be repeated")
    if 0 < choice.low < FALSE_HABIT:
        habit = "is not clearly repeated more than a fast learner with no habit can seem to repeat it"
    return [
        Finding(
            "last-reward-weight",
            "Weight of the last reward",
            reward,
            f"**A reward** on the last trial {pull}. Its weight is {reward}.",
        ),
        Finding(
            "last-choice-weight",
            "Weight of the last choice",
            choice,
            f"**The last choice,** reward apart, {habit}. Its weight is {choice}.",
        ),
    ]


def show_history(study: Study, page: Page) -> None:
    page.say(
        """A logistic regression predicts each choice from the rewards and choices before it in the same session. A
        positive reward weight means a return to the option that paid. A positive choice weight means repeating a
        choice, paid or not. Older trials enter as sums, so that recent choices do not stand in for them."""
    )
    if study.history is None:
        return skip(page, study.skipped["history"])
    lags = range(1, study.settings.lags + 1)
    rewards = weights_of(study.history, "reward")
    choices = weights_of(study.history, "choice")
    canvas, axes = plots.figure()
    axes.axhline(0, color=plots.GREY, linewidth=0.8)
    plots.points(axes, lags, rewards, fmt="o-", linewidth=0.8, label="Past reward")
    plots.points(axes, lags, choices, fmt="s-", linewidth=0.8, label="Past choice")
    tick_step = 1 + len(lags) // MOST_TICKS
    axes.set(xlabel="Trials ago", ylabel="Weight (log odds)", xticks=lags[::tick_step])
    plots.legend(canvas)
    independent = study.history.attrs["grouping"].replace("unit", "trial")
    page.figure(
        canvas,
        f"One regression for all the choices. The 95% intervals treat each {independent} as independent.",
        alt="Regression weights of past rewards and past choices against how many trials ago they were.",
    )
    page.table(["Trials ago", "Reward weight", "Choice weight"], zip(lags, rewards, choices, strict=True))
