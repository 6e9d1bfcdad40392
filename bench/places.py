"""Where jobs run: on this machine, on the testbed, or on a site's hosts or allocation."""
from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Iterator, Mapping, Optional, Sequence

from jobs import SWEEP_SECONDS, BadRun, Job, LiveJob, Unavailable, now

SOURCE = Path(__file__).resolve().parent.parent
SCHEDULERS = ("SLURM_", "PBS_", "LSB_", "LSF_", "PE_HOSTFILE", "LOADL_", "COBALT_")
ALLOCATION_SECONDS = 60
STEP_SECONDS = 5  # a step that lasts longer is not of our making
SWEEPER = [sys.executable, str(SOURCE / "bench/bench.py"), "sweep"]


@dataclass(frozen=True)
class Place:
    environment: Mapping[str, str]
    prefix: Sequence[str] = field(default_factory=list)  # goes before the launcher's command
    sweep_afar: Optional[Callable[[str], None]] = None

    def settle(self) -> None:
        """Waits for Slurm to retire the last run's step, which would hold up the next for seconds.

        Slurm has no event for it. No measurement includes this wait.
        """
        job, until = self.environment.get("SLURM_JOB_ID"), now() + STEP_SECONDS
        while job and now() < until:
            steps = subprocess.run([*self.prefix, "squeue", "-hs", "-j", job, "-o", "%i"],
                                   env=self.environment, capture_output=True, text=True).stdout
            if not re.search(r"\.\d+$", steps, re.MULTILINE):
                return
            time.sleep(0.02)


def outside_allocation() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith(SCHEDULERS)}


def _sweep_with(commands: Sequence[Sequence[str]]) -> None:
    with ExitStack() as stack:
        for job in [stack.enter_context(Job(command, os.environ)) for command in commands]:
            try:
                job.finish(SWEEP_SECONDS)
            except BadRun as error:
                print(f"bench: processes may be left on another node: {error}", file=sys.stderr)


def site_hosts(hosts: Sequence[str]) -> Place:
    def sweep(tag: str) -> None:
        script = shlex.join([*SWEEPER, tag])
        _sweep_with([["ssh", "-o", "BatchMode=yes", "--", host, script] for host in hosts])

    return Place(outside_allocation(), sweep_afar=sweep)


def site_allocation(launcher: Path, nodes: int) -> Place:
    def sweep(tag: str) -> None:
        _sweep_with([[str(launcher), "-ppn", "1", "-n", str(nodes), *SWEEPER, tag]])

    return Place(dict(os.environ), sweep_afar=sweep)


class Testbed:
    """The cluster of test/testbed, which starts when it is first needed."""

    def __init__(self, directory: Path, nodes: int, environment: Mapping[str, str]) -> None:
        self._script = str(SOURCE / "test/testbed")
        self._environment = {**environment, "TESTBED_DIR": str(directory)}
        self._nodes = nodes
        self._trouble: Optional[str] = None  # empty once it is up

    def _command(self, *words: str) -> str:
        done = subprocess.run([self._script, *words], env=self._environment, text=True,
                              stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)
        return (done.stderr.splitlines() or ["the testbed failed"])[-1] if done.returncode else ""

    def down(self) -> None:
        if self._trouble is not None and os.geteuid() == 0 and (trouble := self._command("down")):
            print(trouble, file=sys.stderr)

    @contextmanager
    def head(self, allocate: int = 0) -> Iterator[Place]:
        """The head node, inside a Slurm allocation if `allocate` nodes are asked for.

        A process waits there, and jobs join its namespaces: that takes far less than the script.
        """
        if self._trouble is None:
            self._trouble = "the testbed's start was interrupted"
            self._trouble = self._command("up", str(self._nodes))
        if self._trouble:
            raise Unavailable(self._trouble)
        salloc = ["salloc", "-Q", "-N", str(allocate)] if allocate else []
        waiter = ["sh", "-c", r'env -0; printf "%s\0\0" $$; exec sleep 100000']
        with LiveJob([self._script, "run", *salloc, *waiter], self._environment) as job:
            try:
                job.hear("\0\0", 1, ALLOCATION_SECONDS)
            except BadRun as error:
                raise Unavailable(f"the testbed's head: {error}") from error
            *settings, pid = job.heard.rstrip("\0").split("\0")
            environment = dict(setting.split("=", 1) for setting in settings)
            try:
                yield Place(environment, ["nsenter", "--target", pid, "-n", "-u", "-i", "-m"])
            finally:
                if allocate:
                    self._command("run", "scancel", "-Q", environment["SLURM_JOB_ID"])
