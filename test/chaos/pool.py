"""Runs many jobs side by side, each worker one at a time in a directory of its own."""

import collections
import multiprocessing
import os
import resource
import signal
import tempfile
import time
from collections.abc import Callable, Iterable
from typing import TypeVar

from processes import become_subreaper

Case = TypeVar("Case")
Outcome = tuple[str, list[str]]  # a word for the tally; and, if a promise was broken, a report


def prepare_worker(scratch: str) -> None:
    become_subreaper()
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:  # `nohup` and `&` ignore them
        signal.signal(number, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.chdir(tempfile.mkdtemp(dir=scratch))


def run_all(play: Callable[[Case], Outcome], cases: Iterable[Case], workers: int,
            seconds: float = float("inf")) -> int:
    """Starts no case after `seconds`. Prints the reports and a tally, and returns a status."""
    tally: collections.Counter[str] = collections.Counter()
    broken = 0
    start = time.monotonic()
    vacancies = multiprocessing.Semaphore(workers)

    def record(outcome: Outcome) -> None:
        nonlocal broken
        word, report = outcome
        tally[word] += 1
        if report:
            broken += 1
            print("\n    ".join(report), flush=True)
        vacancies.release()

    with tempfile.TemporaryDirectory(prefix="chaos.") as scratch:
        with multiprocessing.get_context("fork").Pool(workers, prepare_worker, (scratch,)) as pool:
            for case in cases:
                vacancies.acquire()
                if time.monotonic() - start > seconds:
                    break
                pool.apply_async(play, (case,), callback=record,
                                 error_callback=lambda error: record(("error", [repr(error)])))
            pool.close()
            pool.join()
    print("outcomes:", ", ".join(f"{word}: {count}" for word, count in tally.most_common()))
    print(f"{tally.total()} rounds, {broken} broken, in {time.monotonic() - start:.0f} s")
    return 1 if broken or not tally else 0
