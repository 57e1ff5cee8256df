"""The cores and memory that this process may use, which in a container are less than the host has, and its screen."""

import contextlib
import importlib.util
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path

# A container's limit, use and statistics, and the statistic that counts cache which it could give back.
CONTROL_GROUPS = [
    ("/sys/fs/cgroup", "memory.max", "memory.current", "inactive_file"),
    ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
]
_worker = threading.local()


def cores() -> int:
    import joblib

    return int(os.environ.get("NUMBA_NUM_THREADS") or joblib.cpu_count())


@contextlib.contextmanager
def thread_pool() -> Iterator[ThreadPoolExecutor]:
    """Yield a thread for each core. After Ctrl-C or an error, each job ends when it next calls `stop_if_abandoned`."""
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(cores(), initializer=lambda: setattr(_worker, "abandoned", abandoned))
    try:
        yield pool
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)


def stop_if_abandoned() -> None:
    if hasattr(_worker, "abandoned") and _worker.abandoned.is_set():
        raise CancelledError


def free_memory() -> int:
    """Return the bytes that can still be used. A browser has no psutil, and so only its address space to go by."""
    if not importlib.util.find_spec("psutil"):
        return sys.maxsize
    import psutil

    free = psutil.virtual_memory().available
    for folder, limit, use, cache in CONTROL_GROUPS:
        try:
            most, used = (int(Path(folder, name).read_text()) for name in (limit, use))
            statistics = dict(line.split() for line in Path(folder, "memory.stat").read_text().splitlines())
        except OSError, ValueError:  # no such group, or a limit of "max"
            continue
        free = min(free, most - used + int(statistics.get(cache, 0)))
    return free


def require_memory(needed: int, request: str, remedy: str = "Raise record_every, or run fewer agents.") -> None:
    """Refuse a request that needs more bytes than can be spared."""
    if needed > 10**7 and needed > 0.8 * (free := free_memory()):
        raise MemoryError(f"{request} need {needed / 1e9:,.1f} GB, and {free / 1e9:.1f} GB is free. {remedy}")


def progress[Item](items: Iterable[Item], unit: str, total: int | None = None) -> Iterable[Item]:
    """Show a bar once a loop has lasted two seconds, unless the output is going to a file."""
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        return items
    from tqdm import tqdm

    return tqdm(items, total=total, unit=unit, delay=2, leave=False)
