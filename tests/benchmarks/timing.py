"""How every job is timed."""

import contextlib
import statistics
import time

import psutil


def best(job, repeats=5):
    """Return the shortest of several runs, in seconds, after one run to compile and warm up."""
    job()
    return min(once(job) for _ in range(repeats))


def in_turn(jobs, repeats):
    """Return each job's shortest time. They take turns, so that a slow spell of the machine hits them all."""
    rounds = [[once(job) for job in jobs] for _ in range(repeats + 1)]
    return [min(times) for times in zip(*rounds, strict=True)]


def typical(job, repeats=21):
    """Return the median time, for a job whose work varies from run to run."""
    job()
    return statistics.median(once(job) for _ in range(repeats))


def once(job):
    began = time.perf_counter()
    job()
    return time.perf_counter() - began


@contextlib.contextmanager
def cores(count):
    """Confine this process and its children to some cores, on systems that allow it."""
    process = psutil.Process()
    allowed = process.cpu_affinity() if hasattr(process, "cpu_affinity") else None
    if allowed:
        process.cpu_affinity(allowed[:count])
    try:
        yield
    finally:
        if allowed:
            process.cpu_affinity(allowed)
