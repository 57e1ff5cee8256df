"""Run many agents on a schedule."""

import math
from types import SimpleNamespace

import numpy as np

from matchinglaw import machine
from matchinglaw.checks import Count, Whole, check
from matchinglaw.learners.base import Learner
from matchinglaw.rules import Uniform
from matchinglaw.schedules.base import Programme, Schedule
from matchinglaw.simulation import plain
from matchinglaw.simulation.audit import Audit
from matchinglaw.simulation.errors import METHODS, PAY, RuleError, briefly, impossible
from matchinglaw.simulation.layout import Layout, block_of
from matchinglaw.simulation.run import Run
from matchinglaw.simulation.setup import NO_FAULT, Advance, Blocks, Experiment, choose_engine, set_up
from matchinglaw.simulation.workers import run_groups


def simulate(
    learner: Learner,
    schedule: Schedule,
    trials: int,
    agents: int = 1,
    seed: int = 0,
    record_every: int | None = None,
    threads: int | None = None,
    compiled: bool = True,
) -> Run:
    """Let `agents` independent copies of `learner` play `trials` trials of `schedule`.

    A record is kept every `record_every` trials, and after the last; by default there are at most 100 records.
    An agent's result depends on `seed` and its index alone. `threads` defaults to all cores. `compiled=False` makes
    the same choices in plain Python, one agent after another, so that `print` and a debugger work inside a rule.

    >>> schedule = ml.Concurrent(ml.Baited(0.3), ml.Baited(0.1))
    >>> ml.simulate(ml.Reinforce(), schedule, trials=1_000, agents=5, record_every=100).policy.shape
    (5, 10, 2)
    """
    if not isinstance(learner, Learner) or not isinstance(schedule, Schedule):
        raise TypeError(
            "simulate takes a learner and then a schedule, such as Reinforce() and "
            f"Concurrent(Baited(0.3), Baited(0.1)), not {learner!r} and {schedule!r}."
        )
    trials, agents = check("trials", trials, Count), check("agents", agents, Count)
    seed, threads = check("seed", seed, Whole), check("threads", threads, Count | None)
    every = min(trials, check("record_every", record_every, Count | None) or math.ceil(trials / 100))
    arms = check(f"{type(schedule).__name__}'s arms", getattr(schedule, "arms", None), Count)
    experiment = set_up(learner, schedule, arms, trials)
    records = allocate(agents, math.ceil(trials / every), experiment.mind, experiment.world)
    with briefly(check("compiled", compiled, bool)):
        play(experiment, Starts(experiment, seed, agents), records, every, threads, compiled)
    return gather(experiment, records, every)


class Starts:
    """Each agent's random stream and random starting values. Agent i's depend on the seed and i alone."""

    def __init__(self, experiment: Experiment, seed: int, agents: int) -> None:
        self.layouts = experiment.mind, experiment.world
        self.streams = stream_states(seed, agents)
        self.drawn = []
        for side, layout in enumerate(self.layouts):
            for place, (name, start) in enumerate(layout.variables.items()):
                if isinstance(start, Uniform):
                    rng = np.random.default_rng([seed, side + 1, place])
                    self.drawn.append((side, name, rng.uniform(start.low, start.high, (agents, start.size))))

    def blocks(self, group: slice, lanes: int) -> Blocks:
        streams = self.streams[:, group]
        count = streams.shape[1]
        blocks = [block_of(layout.column, lanes) for layout in self.layouts]
        for side, name, values in self.drawn:
            self.layouts[side].pick(blocks[side].T, name)[:count] = values[group]
        stream_block = block_of(streams[:, 0], lanes)
        stream_block[:, :count] = streams
        return [*blocks, stream_block]


def stream_states(seed: int, agents: int) -> np.ndarray:
    """Return the four words of each agent's SFC64 generator, shape (4, agents)."""
    words = np.random.PCG64(seed).random_raw((agents, 3))
    return np.vstack([words.T, np.ones(agents, dtype=np.uint64)]).view(np.int64)


def play(
    experiment: Experiment, starts: Starts, records: list[np.ndarray], every: int, threads: int | None, compiled: bool
) -> None:
    engine = choose_engine(compiled)
    begin = engine.simulator(experiment)
    is_readers_schedule = experiment.schedule._is_readers_own
    audit = None
    if engine is not plain and experiment.is_watched:
        audit = Audit(experiment, [block[:, 0] for block in starts.blocks(slice(0, 1), 1)])
        audit.compare(begin, engine.LANES, [0])

    def begin_group(group: slice) -> Advance:
        blocks = starts.blocks(group, engine.LANES)
        advance = begin(blocks, (records[0][group], records[1][group]), every)
        if not experiment.is_watched:
            return advance

        def advance_and_check(first: int, last: int) -> None:
            advance(first, last)
            if is_readers_schedule:
                require_finite_rewards(experiment, blocks[0].T, records[0][group, first // every : last // every])
            require_no_fault(experiment, blocks[0])

        if audit and group.start == 0:
            return audit.watching(advance_and_check, blocks)
        return advance_and_check

    agents, trials = len(records[0]), experiment.trials
    if engine is plain:  # in this thread, where a debugger is
        for agent in range(agents):
            begin_group(slice(agent, agent + 1))(0, trials)
        return
    begin_group(slice(0, 1))(1, 1)  # plays nothing, but compiles before any progress bar can start
    run_groups(begin_group, agents, trials, engine.LANES, threads or machine.cores())
    if audit:
        audit.compare(begin, engine.LANES, audit.marks)


def require_finite_rewards(experiment: Experiment, *words: np.ndarray) -> None:
    if not all(np.isfinite(experiment.mind.pick(each, "reward_sum")).all() for each in words):
        raise RuleError(f"{experiment.schedule._title}.pay gave a reward that is not a finite number.")


def require_no_fault(experiment: Experiment, minds: np.ndarray) -> None:
    """Compiled agents cannot stop one by one, so each notes the first trial on which something impossible happened."""
    fault = int(experiment.mind.pick(minds.T, "_fault").min(initial=NO_FAULT))
    if fault != NO_FAULT:
        trial, method = divmod(fault, len(METHODS))
        rule = experiment.schedule if method >= PAY else experiment.learner
        raise impossible(rule, method, trial, "something impossible (compiled=False shows what)")


def allocate(agents: int, count: int, *layouts: Layout) -> list[np.ndarray]:
    """Return room for `count` records of each layout, or refuse if they cannot fit in memory."""
    drawn = sum(value.size for each in layouts for value in each.variables.values() if isinstance(value, Uniform))
    words = count * sum(each.record_size for each in layouts) + drawn + 8
    machine.require_memory(8 * agents * words, f"{agents:,} agents × {count:,} records")
    return [np.empty((agents, count, each.record_size), dtype=np.int64) for each in layouts]


def gather(experiment: Experiment, records: list[np.ndarray], every: int) -> Run:
    learner, _, mind, _, trials = experiment
    state = {name: mind.pick(records[0], name) for name in mind.recorded}
    policy, choices, rewards = (state.pop(name) for name in ("p", "choice_count", "reward_sum"))
    for name, values in (state | {"policy": policy}).items():
        if not learner._is_readers_own and not np.isfinite(values[:, -1]).all():
            raise RuleError(f"{learner!r} diverged: its {name} is no longer finite. Lower the learning rate.")
    ends = np.minimum(np.arange(1, policy.shape[1] + 1) * every, trials)
    began, rates = programme_at(ends - 1, experiment, records[1])
    return Run(policy, choices, rewards, state, ends, began, rates, every)


def programme_at(trials: np.ndarray, experiment: Experiment, worlds: np.ndarray) -> Programme:
    """Return what the schedule had in force for each agent on these trials, after which its `worlds` were recorded."""
    agents, arms = len(worlds), experiment.schedule.arms
    traced = {name: experiment.world.pick(np.concatenate(worlds), name) for name in experiment.world.recorded}
    described = agents if traced else 1  # unless the schedule is random, one description serves all the agents
    began, rates = experiment.schedule._programme(SimpleNamespace(trial=np.tile(trials, described), **traced))
    began = np.broadcast_to(began.reshape(described, -1), (agents, len(trials)))
    if rates is None:
        return Programme(began, None)
    if np.ndim(rates) > 1:  # they vary
        rates = np.reshape(rates, (described, -1, arms))
    return Programme(began, np.broadcast_to(rates, (agents, len(trials), arms)))
