"""Print how often the hierarchical contrast and the plain one find a drug's effect, and how often intervals cover."""

import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from scipy.special import ndtr
from studies import too_many

import matchinglaw as ml
from matchinglaw import machine
from matchinglaw.markup import Markup, table

STUDIES, RATS, TRIALS = 100, 12, 300
SHIFTS = [0, -0.25, -0.5]  # of every rat's z, where its learning rate is Φ(z)
CENTRE, SPREAD = -0.4, 0.7  # of z
LOG_INVERSE_TEMPERATURE = 1.5
RICH, LEAN = ml.Baited(0.4), ml.Baited(0.1)
TASK = ml.RandomBlocks(ml.Concurrent(RICH, LEAN), ml.Concurrent(LEAN, RICH), lengths=(30, 70), shuffled=True)


def change_in_median(shift):
    return ndtr(CENTRE + shift) - ndtr(CENTRE)


def covers(interval, truth):
    return interval["low"] <= truth <= interval["high"]


def study(seed, shift):
    rng = np.random.default_rng(seed)
    z, inverse_temperature = rng.normal(CENTRE, SPREAD, RATS), rng.lognormal(LOG_INVERSE_TEMPERATURE, 0.4, RATS)
    rats = pd.DataFrame({"subject": range(RATS), "inverse_temperature": inverse_temperature})
    saline, drug = rats.assign(drug=0, learning_rate=ndtr(z)), rats.assign(drug=1, learning_rate=ndtr(z + shift))
    trials = ml.simulate_subjects(ml.QLearner, pd.concat([saline, drug]), TASK, TRIALS, seed=seed)
    plain, pooled = (ml.fit_learner(ml.QLearner, trials, by="drug", hierarchical=each) for each in (False, True))
    contrast, control = pooled.contrast.loc["learning_rate"], pooled.group.loc[0]
    return {
        "hierarchical": not covers(contrast, 0),
        "plain": not covers(plain.contrast.loc["learning_rate"], 0),
        "contrast": covers(contrast, change_in_median(shift)),
        "learning_rate": covers(control.loc["learning_rate"], ndtr(CENTRE)),
        "inverse_temperature": covers(control.loc["inverse_temperature"], np.exp(LOG_INVERSE_TEMPERATURE)),
    }


def main():
    shifts = np.repeat(SHIFTS, STUDIES)
    with ProcessPoolExecutor(machine.cores()) as pool:
        studies = pool.map(study, range(len(shifts)), shifts)
        results = pd.DataFrame(machine.progress(studies, "study", len(shifts)))
    counts = results.groupby(shifts, sort=False).sum()
    header = ["Change in the median learning rate", "Found by the hierarchical contrast", "By the plain paired one"]
    rows = [
        (Markup(f"{change_in_median(shift):.2f}" if shift else "None"), *row[["hierarchical", "plain", "contrast"]])
        for shift, row in counts.iterrows()
    ]
    print(table([*header, "Hierarchical interval covers the truth"], rows))
    medians = results[["learning_rate", "inverse_temperature"]].to_numpy()
    print(f"\nThe intervals of the control condition's medians covered the truth {medians.mean():.0%} of the time.")
    if too_many(STUDIES - counts["contrast"], STUDIES).any():
        sys.exit("The hierarchical contrast misses the truth too often.")


if __name__ == "__main__":
    main()
