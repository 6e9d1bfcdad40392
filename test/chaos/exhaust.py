"""Makes each call of a launch that takes a resource fail in turn, through test/tools/starve.c.

Every run must succeed in full or fail with one message, and must not hang, crash or leave anything.
Each call fails once by itself, and once with all that follow it in the same process.
"""

import argparse
import functools
import os
import random
import re
import struct
import sys
from dataclasses import dataclass
from pathlib import Path

from job import Broken, Job
from pool import Outcome, run_all
from shape import Section, Shape

RESOURCES = ["processes", "descriptors", "memory"]
LEDGER = struct.Struct("4I16s16s")  # struct ledger
CRASH = re.compile(r"SIG(SEGV|ABRT|BUS|ILL|FPE)")


@dataclass
class Launch:
    shim: str
    nodes: int
    resource: str

    def shape(self) -> Shape:
        first = Section(1, {"lines": 4, "barriers": 2, "reads": 10})
        second = Section(1, {"lines": 4, "barriers": 2, "child": 1})
        variables = {"LD_PRELOAD": self.shim, "STARVE_LEDGER": os.path.abspath("ledger")}
        return Shape("one" if self.nodes == 1 else "fork", self.nodes, [first, second],
                     ["-l", "-linger", "0"], variables, input_size=10)


def read_ledger() -> tuple[int, str]:
    """How many calls there were, and which one failed."""
    *_, count, call, process = LEDGER.unpack(Path("ledger").read_bytes())
    return count, (call + b" in " + process).replace(b"\0", b"").decode()


def judge(job: Job) -> None:
    job.release()
    job.check_return()
    assert job.status is not None
    if job.status < 0 or CRASH.search(job.stderr()):
        raise Broken("a crash")
    job.check_nothing_left(mpiexec_died=read_ledger()[1].endswith(" in mpiexec"))
    job.check_verdict()
    causes = [message for message in job.messages() if "left running" not in message]
    if job.status != 0 and len(causes) != 1:
        raise Broken("not one message")


def play(launch: Launch, case: tuple[int, bool]) -> Outcome:
    nth, lasts = case
    resource = RESOURCES.index(launch.resource)
    Path("ledger").write_bytes(LEDGER.pack(resource, nth, lasts, 0, b"", b""))
    job = Job(launch.shape(), f"{nth}-{lasts}")
    try:
        judge(job)
        if read_ledger()[0] < nth:
            return "not reached", []
        return f"status {job.status}", []
    except Broken as broken:
        what = f"call {nth}, {read_ledger()[1]}{', and all after it' if lasts else ''}"
        return "broken", [f"{what}: {broken}", *job.describe()]
    finally:
        job.destroy()


def count_calls(launch: Launch) -> int:
    word, report = play(launch, (0, False))
    count = read_ledger()[0]
    if word != "status 0" or count == 0:
        sys.exit("\n".join([f"with no failure: {word}, after {count} calls", *report]))
    return count


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shim", help="starve.c, as a shared object")
    parser.add_argument("nodes", type=int)
    parser.add_argument("resource", choices=RESOURCES)
    parser.add_argument("--stride", type=int, default=1, help="take one call in so many")
    parser.add_argument("--seed", type=int, default=int(os.environ.get("IOLAUS_SEED", 1)))
    arguments = parser.parse_args()
    launch = Launch(os.path.abspath(arguments.shim), arguments.nodes, arguments.resource)

    count = count_calls(launch)
    print(f"{count} calls", flush=True)
    dice = random.Random(arguments.seed)
    cases = [(nth, lasts) for lasts in (False, True)
             for nth in range(dice.randint(1, arguments.stride), count + 1, arguments.stride)]
    return run_all(functools.partial(play, launch), cases, workers=8)


if __name__ == "__main__":
    sys.exit(main())
