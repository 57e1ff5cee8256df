"""The order of a trial, in simulation and in the replay of observed choices.

`mind` holds the learner's variables and `world` the schedule's. This file runs as it stands in plain Python. The
compiler translates the same functions, and has its own versions of those in `primitives`.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from matchinglaw.rules import Rng, State, falls_in
from matchinglaw.simulation.errors import ACCEPTS, OFFER, PAY, POLICY
from matchinglaw.simulation.primitives import as_arm, demand, each_agent, keep_record, restart, result, split_power

LEAST_CHANCE = 1e-200  # given to a choice that a rule calls impossible, so that a search can still climb


def is_policy(p: np.ndarray) -> bool:
    total, possible = 0.0, True
    for arm in range(len(p)):
        total += p[arm]
        possible &= p[arm] >= 0
    return possible & (abs(total - 1) < 1e-9)


def set_policy(learner: Any, mind: State) -> None:
    learner.policy(mind)
    demand(is_policy(mind.p), POLICY, mind.p)


def restrict(p: np.ndarray, offered: np.ndarray) -> None:
    """Make a policy conditional on the arms that are offered. If it gives them no chance, they share equally."""
    mass, count, is_sound = 0.0, 0.0, is_policy(p)
    for arm in range(len(p)):
        mass += p[arm] if offered[arm] else 0.0
        count += 1.0 if offered[arm] else 0.0
    for arm in range(len(p)):
        share = p[arm] / mass if mass > 0 else 1 / max(count, 1.0)
        conditional = share if offered[arm] else 0.0
        p[arm] = conditional if is_sound else p[arm]  # a fault must not be hidden


def close_arms(mind: State, schedule: Any, world: State) -> None:
    restrict(mind.p, schedule._offered(world))


def tally(mind: State, choice: int, reward: float) -> None:
    for arm in range(len(mind.p)):  # adding 0 is quicker than a store for only some agents
        mind.choice_count[arm] += 1 if arm == choice else 0
        mind.reward_sum[arm] += reward if arm == choice else 0.0


def choose_an_arm(learner: Any, mind: State, schedule: Any, world: State, rng: Rng) -> None:
    choice = as_arm(falls_in(mind.p, rng.random()))
    reward = 1.0 * result(schedule.pay(world, choice, rng), PAY)
    tally(mind, choice, reward)
    learner.learn(mind, choice, reward, rng)


def make_an_offer(learner: Any, mind: State, schedule: Any, world: State, rng: Rng) -> None:
    offer = result(schedule.offer(world, rng), OFFER)
    exists = (offer >= 0) & (offer < len(mind.p)) & (offer % 1 == 0)
    demand(exists, OFFER, offer)
    mind._offer = int(offer) if exists else 0


def answer_an_offer(learner: Any, mind: State, schedule: Any, world: State, rng: Rng) -> None:
    stimulus = as_arm(mind._offer)
    draw, chance = rng.random(), result(learner.accepts(mind, stimulus), ACCEPTS)
    demand((chance >= 0) & (chance <= 1), ACCEPTS, chance)
    reward, is_accepted = 0.0, draw < chance
    if is_accepted:
        reward = 1.0 * result(schedule.pay(world, stimulus, rng), PAY)
        learner.learn(mind, stimulus, reward, rng)
    tally(mind, stimulus if is_accepted else -1, reward)  # outside the `if`, where its stores are quicker


def clear_tally(mind: State) -> None:
    for arm in range(len(mind.p)):
        mind.choice_count[arm] = 0
        mind.reward_sum[arm] = 0.0


def choice_trial(everything: tuple[Any, ...], trial: int) -> bool:
    """Play a trial on which all the arms are open. Return whether the next one needs a policy."""
    if trial >= 0:
        each_agent(choose_an_arm, trial, everything)
    return True


def restricted_trial(everything: tuple[Any, ...], trial: int) -> bool:
    """The same for a trial on which the schedule offers only some arms."""
    _, mind, schedule, world, _ = everything
    if trial >= 0:
        each_agent(close_arms, trial, (mind, schedule, world))
    return choice_trial(everything, trial)


def offer_trial(everything: tuple[Any, ...], trial: int) -> bool:
    """The same for a trial that shows one stimulus, which the learner may decline."""
    if trial >= 0:
        each_agent(make_an_offer, trial, everything)
        each_agent(answer_an_offer, trial, everything)
    return False


def run_trials(play: Callable[..., bool], everything: tuple[Any, ...], records: Any, plan: tuple[int, ...]) -> None:
    """Play from trial `first` up to `last`. `records` has an array (agents, records, words) for mind and for world."""
    learner, mind, _, world, _ = everything
    first, last, trials, every = plan
    record = first // every
    # Pass -1 only sets the first policy, which saves compiling a second copy of it.
    for trial in range(first if first else -1, last):
        if trial == record * every:
            each_agent(clear_tally, trial, (mind,))
        due = trial + 1 == (record + 1) * every or trial + 1 == trials
        if play(everything, trial) | due:
            each_agent(set_policy, trial + 1, (learner, mind))
        if due:
            keep_record(mind, records[0], record)
            keep_record(world, records[1], record)
            record += 1


def predict(learner: Any, mind: State, offered: np.ndarray | None, row: int) -> None:
    learner.policy(mind)
    if offered is not None:
        restrict(mind.p, offered[row])


def observe(learner: Any, mind: State, choice: int, reward: float, rng: Rng) -> None:
    """Multiply the likelihood by the chance of an observed choice, and learn from it."""
    chance = mind.p[choice] if is_policy(mind.p) else 0.0
    # Taking powers of two out prevents underflow, and is much quicker than a logarithm on every trial.
    mind._likelihood, power = split_power(mind._likelihood * max(chance, LEAST_CHANCE))
    mind._power_of_two_ += power
    learner.learn(mind, choice, reward, rng)


def take_logarithm(mind: State) -> None:
    mind.log_likelihood_ = math.log(mind._likelihood) + mind._power_of_two_ * math.log(2)
    mind._likelihood, mind._power_of_two_ = 1.0, 0


def replay_trials(learner: Any, mind: State, rng: Rng, fresh: np.ndarray, data: Any, records: Any) -> None:
    """Show a learner the trials in `data`. Record its log likelihood for each part, and its variables at each trial."""
    choices, rewards, offered, edges, begins_session = data
    totals, before, after = records
    first = 0
    for part in range(len(edges) - 1):
        if begins_session[part]:
            restart(mind, fresh)
            first = edges[part]
        for row in range(edges[part], edges[part + 1]):
            each_agent(predict, int(row - first), (learner, mind, offered, row))
            keep_record(mind, before, row)
            each_agent(observe, int(row - first), (learner, mind, as_arm(choices[row]), float(rewards[row]), rng))
            keep_record(mind, after, row)
        each_agent(take_logarithm, 0, (mind,))
        keep_record(mind, totals, part)
