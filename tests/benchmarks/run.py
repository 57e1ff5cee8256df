"""The benchmark suite. Prints Markdown tables of ratios, each measured side by side in this run.

python tests/benchmarks/run.py [widths] [peers] [pooling] [released] [book] [others]
"""

import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import llvmlite.binding
import nbformat
import numpy as np
import pandas as pd

import matchinglaw as ml
import numpy_perceptron
from matchinglaw.markup import Markup, table
from matchinglaw.publishing.sources import chapters
from timing import best, cores, in_turn, once, typical

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PEERS = ROOT / ".venv-peers" / ("Scripts" if os.name == "nt" else "bin") / "python"
TWO = ml.Concurrent(ml.Baited(0.3), ml.Baited(0.1))
FOUR = ml.Concurrent(*map(ml.Unbaited, (0.2, 0.4, 0.6, 0.8)))
RELEASED = "0ff2187"  # version 0.2.0
INTERVALS = ml.Concurrent(ml.Baited(1 / 20), ml.Baited(1 / 120), ml.Unbaited(0))


def show(header, rows):
    print(table(header, [map(Markup, row) for row in rows]), end="\n\n", flush=True)


def span(seconds):
    unit, size = next((pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)) if seconds >= pair[1]), ("ns", 1e-9))
    number = seconds / size
    return f"{number:.3g} {unit}" if number < 999.5 else f"{number:,.0f} {unit}"


def call(*words, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def python(*words, **options):
    return partial(call, sys.executable, *words, **options)


def simulation(learner, schedule, trials, agents, threads=1, records=1):
    return partial(ml.simulate, learner, schedule, trials, agents, record_every=trials // records, threads=threads)


def widths(folder):
    avx512 = "X86_V4 AVX512_ICL AVX512_SPR"
    limits = {"Native": {}}
    if platform.machine() in ("x86_64", "AMD64"):
        narrower = {"AVX2": ("haswell", avx512)} if llvmlite.binding.get_host_cpu_features().get("avx512f") else {}
        for name, (cpu, without) in (narrower | {"128 bits": ("nehalem", f"X86_V3 {avx512}")}).items():
            limits[name] = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": "", "NPY_DISABLE_CPU_FEATURES": without}
    rows = []
    for name, settings in limits.items():
        with cores(1):
            ratios = json.loads(python(HERE / "widths.py", env=os.environ | settings)())
        rows.append([name, *(f"{each:.1f}×" for each in ratios.values())])
    show(["Vectors", *ratios], rows)


def peers(folder):
    trials = ml.simulate(ml.QLearner(0.3, 4), TWO, 1_000, record_every=1).to_trials()
    trials.to_csv(folder / "fit.csv")
    rule, rows = ml.Reinforce(0.01, beta=0.5), []

    def compare(job, ours, rival, theirs, per=1):
        rows.append((job, span(ours / per), f"{rival}: {span(theirs / per)}", f"{theirs / ours:,.1f}×"))

    with cores(1):
        call(PEERS, HERE / "peers.py", folder, cwd=folder)
        theirs = json.loads((folder / "peers.json").read_text(encoding="utf-8"))
        for name, key, job in (
            ("Two baited arms", "baited", simulation(rule, TWO, 10_000, 1_000)),
            ("Four unbaited arms", "bandit", simulation(ml.Reinforce(0.01), FOUR, 10_000, 1_000)),
        ):
            ours = best(job, 15)
            compare(f"{name}, per trial", ours, "JAX", theirs[f"jax {key}"], 10**7)
        compare("One agent, per trial", best(simulation(rule, TWO, 10**6, 1)), "JAX", theirs["jax one"], 10**6)
        panels = [
            simulation(kind(), ml.TrainingSet(), 24_000, 2_000, records=30)
            for kind in (ml.Perceptron, ml.OperantPerceptron)
        ]
        plain = best(lambda: [numpy_perceptron.outputs(2_000, operant) for operant in (False, True)], 2)
        compare("Fig. 1, 200 repeats", best(lambda: [panel() for panel in panels]), "NumPy", plain)
        fit = partial(ml.fit_learner, ml.QLearner, trials)
        compare("Fit of 1,000 trials", ours := typical(fit), "cpm-toolbox", theirs["cpm"])
        compare("Fit of 1,000 trials", ours, "aind", theirs["aind"])
        for learner in ml.EpsilonGreedy(), ml.UCB1(), ml.Thompson():
            name = type(learner).__name__
            compare(
                f"{name}, one agent",
                best(simulation(learner, FOUR, 10**5, 1)) / 10**5,
                "SMPyBandits",
                theirs[f"smpy {name}"],
            )
        compare(
            "Selection, one agent",
            best(simulation(ml.Selection(), INTERVALS, 20_000, 1)) / 20_000,
            "pyetbd",
            theirs["pyetbd"],
        )
    with cores(2):
        one, two = (best(simulation(rule, TWO, 100_000, 1_000, threads)) for threads in (1, 2))
        compare("Two cores, per trial", two, "One core", one, 10**8)
        many = ml.simulate(ml.Reinforce(0.3, beta=0.4), TWO, 12_000, 16, record_every=1).to_trials()
        fits = partial(ml.fit_learner, ml.Reinforce, many)
        with cores(1):
            one = best(fits, 3)
        compare("Fits of 16 subjects, two cores", best(fits, 3), "One core", one)
    show(["Job", "Ours", "Against", "Ratio"], rows)
    ours, rival = fit().log_likelihood, theirs["cpm likelihood"]
    print(f"Negative log likelihood of the fit: ours {-ours:.6f}, cpm-toolbox at best {-rival:.6f}.\n")


def population(size, paired=False):
    """Return 30 Q-learners' 200 trials each. They differ in `size` parameters. If `paired`, 15 have two conditions."""
    rng, task = np.random.default_rng(1), ml.Drifting(ml.Unbaited(0.7), ml.Unbaited(0.3), step=0.05)
    own = [
        (rng.beta(3, 6), rng.lognormal(1.4, 0.4), rng.beta(2, 8), rng.normal(0.4, 0.3), rng.beta(5, 5))
        for _ in range(30)
    ]
    names = ["learning_rate", "inverse_temperature", "forgetting", "stickiness", "initial"]
    subjects = pd.DataFrame(own, columns=names).iloc[:, :size]
    if paired:
        control = subjects[:15].assign(subject=range(15), dose=0)
        subjects = pd.concat([control, control.assign(dose=1, learning_rate=0.7 * control["learning_rate"])])
    return ml.simulate_subjects(ml.QLearner, subjects, task, 200, seed=1)


def pooling(folder):
    extras = {"forgetting": (0, 1), "stickiness": (-5, 5), "initial": (0, 1)}
    jobs = {
        "2 parameters": (population(2), {}),
        "2 parameters, paired": (population(2, paired=True), {"by": "dose"}),
        "5 parameters": (population(5), {"free": extras}),
    }
    for name, (trials, _) in jobs.items():
        trials.to_csv(folder / f"{name}.csv")
    rows = []
    with cores(2):
        call(PEERS, HERE / "pooling_peers.py", folder, cwd=folder)
        theirs = json.loads((folder / "pooling.json").read_text(encoding="utf-8"))
        for name, (trials, options) in jobs.items():
            job = partial(ml.fit_learner, ml.QLearner, trials, hierarchical=True, **options)
            fit, nuts = job(), theirs[name]
            ours, draws = statistics.median(once(job) for _ in range(3)), fit.group["draws"].min()
            found = [*fit.group["median"], *(fit.contrast["difference"] if "by" in options else [])]
            median, low, high = np.array(nuts["median"])
            gap = max(abs(found - median) / (high - low) * 3.92)
            ratio = (nuts["seconds"] / nuts["draws"]) / (ours / draws)
            against = f"NUTS: {span(nuts['seconds'])}, {nuts['draws']:.0f} draws"
            rows.append((name, f"{span(ours)}, {draws:.0f} draws", against, f"{ratio:.1f}×", f"{gap:.2f}"))
            if name == "2 parameters":
                against = f"cpm-toolbox: {span(theirs['cpm'])}"
                rows.append((name, span(ours), against, f"{theirs['cpm'] / ours:.1f}×", ""))
    show(["Job", "Ours", "Against", "Ratio", "Largest gap"], rows)


def released(folder):
    call("git", "archive", RELEASED, "lib", "-o", folder / "released.tar", cwd=ROOT)
    shutil.unpack_archive(folder / "released.tar", folder)
    then, now = (
        json.loads(python(HERE / "released.py", env=os.environ | {"PYTHONPATH": str(each / "lib")})())
        for each in (folder, ROOT)
    )
    rows = [(name, *(f"{each['ratios'][name]:.1f}×" for each in (now, then))) for name in now["ratios"]]
    show(["Ten records, against NumPy", "Now", "0.2.0"], rows)
    rows = []
    for name, new in now["comparisons"].items():
        old = then["comparisons"][name]
        passes = f"{new['passes']:,.0f} against {old['passes']:,.0f}"
        gains = [f"{1_000 * (new[score] - old[score]):+z.2f}" for score in ("log_likelihood", "held_out")]
        rows.append((name, span(new["seconds"]), f"{old['seconds'] / new['seconds']:.2f}×", passes, *gains))
    show(["Comparison on", "Time", "Against 0.2.0", "Passes", "Gain in fit", "Gain held out"], rows)


def book(folder):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    empty = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell("import numpy, matplotlib.pyplot, seaborn")], metadata=kernel
    )
    nbformat.write(empty, folder / "empty.ipynb")
    rows = []

    def compare(job, ours, theirs, yardstick="an import-only notebook"):
        rows.append((job, span(ours), f"{ours / theirs:.1f}× {yardstick}"))

    def notebook(path):
        return python("-m", "papermill", path, folder / "out.ipynb")

    with cores(2):
        some = ["fig1_replication", "tau1_deviation", "real_pigeons"]
        paths = [folder / "empty.ipynb", *(ROOT / "notebooks" / f"{name}.ipynb" for name in some)]
        baseline, *times = in_turn([notebook(path) for path in paths], 2)
        for name, seconds in zip(some, times, strict=True):
            compare(f"`{name}`, warm", seconds, baseline)
        report = python("-m", "matchinglaw", "report", "flies", "-o", folder / "flies.html")
        compare("The report on the flies, warm", best(report, 1), baseline)

        cold = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cold")}
        build = python("-m", "matchinglaw", "build", cwd=folder, env=cold)
        compare("The whole book, cold", whole := once(build), len(chapters(ROOT)) * baseline, "one for each chapter")
        rows.append(("An unchanged rebuild", span(once(build)), ""))
        built = cold | {"BUILT_SITE": str(folder / "_build" / "html")}
        tests = python("-m", "pytest", "-n", "2", "--dist", "worksteal", cwd=ROOT, env=built)
        try:
            compare("The tests, after that", once(tests), whole, "the cold book")
        finally:  # a failed test does not spoil the other rows
            show(["Job", "Time", "Ratio"], rows)


class Averager(ml.Learner):
    """A reader's own rule, written the obvious way."""

    rate: float = 0.1
    initial: float = 0.0

    ranges = {"rate": (0.0, 1.0), "initial": (0.0, 1.0)}

    def start(self, arms):
        return {"value": np.full(arms, self.initial)}

    def policy(self, state):
        ml.softmax(state.value, state.p)

    def learn(self, state, choice, reward, rng):
        state.value[choice] += self.rate * (reward - state.value[choice])


def peak(job):
    tracemalloc.start()
    job()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{size / 1e6:,.1f} MB"


def others(folder):
    ten = ml.Concurrent(*map(ml.Baited, np.linspace(0.02, 0.2, 10)))
    pairs = {
        "τ = 1": (ml.Reinforce(horizon=1), TWO),
        "τ = 1,000": (ml.Reinforce(1e-5, horizon=1_000), TWO),
        "With a baseline": (ml.Reinforce(beta=0.9, baseline_rate=0.01), TWO),
        "Blocks": (ml.Reinforce(), ml.Blocks(TWO, ml.Concurrent(*TWO.options[::-1]), length=77)),
        "Self-control": (ml.Reinforce(horizon=5), ml.SelfControl()),
        "Markov, changeover": (ml.MarkovReinforce(), ml.Changeover(TWO)),
        "Softmax, ten arms": (ml.Reinforce(), ten),
        "Stick-breaking, ten arms": (ml.StickBreakingReinforce(), ten),
        "Features, four arms": (ml.FeatureReinforce(), FOUR),
        "Operant perceptron": (ml.OperantPerceptron(), TWO),
        "Linear perceptron": (ml.LinearPerceptron(), ml.TrainingSet()),
        "Pursuit": (ml.Pursuit(), ml.TrainingSet()),
        "Q-learning": (ml.QLearner(), TWO),
        "Win-stay, lose-shift": (ml.WinStayLoseShift(), TWO),
        "ε-greedy": (ml.EpsilonGreedy(), FOUR),
        "UCB1": (ml.UCB1(), FOUR),
        "Local matching": (ml.LocalMatching(), TWO),
        "Two timescales": (ml.TwoTimescales(), TWO),
        "Melioration": (ml.Melioration(), TWO),
        "Stochastic synapses": (ml.StochasticSynapses(), TWO),
        "Bayesian inference": (ml.BayesianInference(), TWO),
        "Covariance rule": (ml.CovarianceRule(), TWO),
        "REINFORCE with extras": (ml.with_extras(ml.Reinforce)(kernel_weight=0.5), TWO),
        "Random blocks": (ml.Reinforce(), ml.RandomBlocks(TWO, ml.Concurrent(*TWO.options[::-1]), lengths=(40, 80))),
        "Drifting rates": (ml.Reinforce(), ml.Drifting(*TWO.options, step=0.01)),
        "Thompson": (ml.Thompson(), FOUR),
        "Selection": (ml.Selection(), INTERVALS),
        "A reader's rule": (Averager(), TWO),
    }
    rows = []
    for name, pair in pairs.items():
        trials, agents = {"Thompson": (3_000, 32), "Selection": (1_000, 16)}.get(name, (13_000, 250))
        usual, large = (simulation(*pair, size, agents) for size in (trials, 10 * trials))
        tiny, each = best(simulation(*pair, 10, 1)), best(usual, 3)
        rows.append((name, span(tiny), span(each / trials / agents), f"{best(large, 1) / each:.1f}×", peak(large)))
    show(["Simulation, one core", "Ten trials", "Per trial", "Ten times the trials", "Peak memory"], rows)

    def reader(count, suffix):
        rng, row = np.random.default_rng(0), np.arange(count)
        frame = pd.DataFrame({"subject": row // 50_000, "session": row // 500, "block": row // 50, "time": row / 8})
        frame = frame.assign(choice=rng.integers(2, size=count), reward=rng.integers(2, size=count))
        (frame.to_csv if suffix == "csv" else frame.to_excel)(folder / f"{count}.{suffix}", index=False)
        return partial(ml.read_trials, folder / f"{count}.{suffix}")

    def fitting(subjects):
        return partial(
            ml.fit_learner,
            ml.Reinforce,
            ml.simulate(ml.Reinforce(0.3, beta=0.4), TWO, 3_000, subjects, record_every=1).to_trials(),
        )

    def pooled_fit(subjects):
        trials = ml.simulate(Averager(initial=0.8), TWO, 500, subjects, record_every=1).to_trials()
        return partial(ml.fit_learner, Averager, trials, hierarchical=True)

    def cohort(subjects):
        parameters = pd.DataFrame({"learning_rate": np.linspace(0.1, 0.9, subjects)})
        return partial(ml.simulate_subjects, ml.QLearner, parameters, TWO, 500, sessions=4)

    def analysis(function, count):
        return partial(function, ml.read_trials(folder / f"{count}.csv"))

    sized = {
        "Read CSV rows": (partial(reader, suffix="csv"), (100, 10**6, 10**7)),
        "Read xlsx rows": (partial(reader, suffix="xlsx"), (100, 3_000, 30_000)),
        "Matching fit, rows": (lambda count: analysis(partial(ml.fit_matching, unit="session"), count), (10**6, 10**7)),
        "History regression, rows": (partial(analysis, ml.fit_history), (10**6, 10**7)),
        "Learner fit, subjects": (fitting, (1, 10, 100)),
        "Hierarchical fit of a reader's rule, subjects": (pooled_fit, (5, 20)),
        "Simulated cohort, subjects": (cohort, (10, 1_000)),
        "Comparison, subjects": (lambda subjects: partial(ml.compare, fitting(subjects).args[1]), (1, 30)),
        "Plain engine, trials": (
            lambda trials: partial(ml.simulate, ml.Reinforce(), TWO, trials, compiled=False),
            (100, 100_000),
        ),
        "Sweep, cells": (
            lambda cells: partial(ml.sweep, ml.Reinforce(), TWO, {"eta": np.geomspace(0.001, 0.1, cells)}, 50_000, 32),
            (1, 10, 100),
        ),
        "Solver, states": (
            lambda states: partial(ml.theory.solve, ml.SelfControl(window=states.bit_length() - 1), [0.4, 0.6]),
            (4, 256, 4_096),
        ),
        "Fixed point, arms": (
            lambda arms: partial(
                ml.theory.fixed_point, ml.Concurrent(*map(ml.Baited, np.linspace(0.1, 1, arms) / arms)), 3
            ),
            (2, 30, 300),
        ),
    }
    rows = []
    for name, (make, sizes) in sized.items():
        jobs = [make(size) for size in sizes]
        times = "; ".join(f"{size:,}: {span(best(job, 1))}" for size, job in zip(sizes, jobs, strict=True))
        rows.append((name, times, peak(jobs[-1])))
    show(["Job", "Size: time", "Peak memory at the largest"], rows)

    first = "import matchinglaw as ml; ml.simulate(ml.Reinforce(), ml.Concurrent(ml.Baited(0.3), ml.Baited(0.1)), 10)"
    first = python("-c", first, env=os.environ | {"NUMBA_CACHE_DIR": str(folder / "first")})
    starts = {
        "Python alone": best(python("-c", "pass")),
        "`import matchinglaw`": best(python("-c", "import matchinglaw")),
        "`matchinglaw --help`": best(python("-m", "matchinglaw", "--help")),
        "First simulation, compiling": once(first),
        "First simulation, cached": best(first, 2),
    }
    show(["In a new process", "Time"], [(name, span(seconds)) for name, seconds in starts.items()])


if __name__ == "__main__":
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    parts = {part.__name__: part for part in (widths, peers, pooling, released, book, others)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
