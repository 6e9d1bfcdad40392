"""Starts, times and ends processes.

Every process of a job inherits its tag, and is found by it. Waits and signals go through pidfds,
so a wait ends at once and a reused pid is never hit.
"""
from __future__ import annotations

import ctypes
import itertools
import math
import os
import select
import signal
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Callable, Iterable, Iterator, Mapping, Optional, Sequence

# The testbed's ssh passes this variable on, and the tests look for tags that extend their own.
TAG = "TESTBED_TAG"
OUR_TAG = f"{os.environ.get(TAG, 'iolaus')}/bench-{os.urandom(6).hex()}"
SWEEP_SECONDS = 20  # thousands of ranks die in far less; what remains is stuck in the kernel
STRAGGLER_SECONDS = 1  # a launcher may return before its srun or ssh has tidied up
CATCHABLE = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}
PIDFD_SEND_SIGNAL, PIDFD_OPEN = 424, 434

now = time.perf_counter
_serials = itertools.count()
_libc = ctypes.CDLL(None, use_errno=True)


class Unavailable(Exception):
    """Something that a case needs is missing."""


class BadRun(Exception):
    outcome = "failed"


class Hung(BadRun):
    outcome = "hung"


def _syscall(*arguments: int) -> int:
    """Python has wrappers for pidfds, but builds for old systems, such as conda's, omit them."""
    result: int = _libc.syscall(*map(ctypes.c_long, arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


class Process:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.fd = -1
        self.fd = _syscall(PIDFD_OPEN, pid, 0)

    def __del__(self) -> None:
        if self.fd >= 0:
            os.close(self.fd)

    def send(self, number: int) -> None:
        with suppress(ProcessLookupError):
            _syscall(PIDFD_SEND_SIGNAL, self.fd, number, 0, 0)

    def read(self, name: str) -> str:
        """A file of its folder in /proc; empty once it has gone."""
        try:
            return Path(f"/proc/{self.pid}/{name}").read_text(errors="replace")
        except OSError:
            return ""

    def stat(self) -> list[str]:
        """The fields of its stat file, from the state on."""
        return self.read("stat").rpartition(")")[2].split()


def is_readable(fd: int, until: float) -> bool:
    poller = select.poll()
    poller.register(fd, select.POLLIN)
    return bool(poller.poll(max(0, math.ceil((until - now()) * 1000))))


def all_end(processes: Iterable[Process], until: float) -> bool:
    return all(is_readable(process.fd, until) for process in processes)


def _has_tag(pid: str, tag: str) -> bool:
    try:
        with open(f"/proc/{pid}/environ", "rb", buffering=0) as file:
            variables = b"\0" + file.read()
    except OSError:
        return False
    return any(f"\0{TAG}={tag}{end}".encode() in variables for end in "\0/")


def tagged(tag: str) -> Iterator[Process]:
    """The processes that have the tag, or one that extends it after a slash."""
    for pid in os.listdir("/proc"):
        if pid.isdigit() and int(pid) not in (1, os.getpid()) and _has_tag(pid, tag):
            with suppress(ProcessLookupError):
                process = Process(int(pid))
                if _has_tag(pid, tag):  # still, so the pidfd is of the same process
                    yield process


def sweep(tag: str) -> None:
    """Kills every process that has the tag."""
    until = now() + SWEEP_SECONDS
    while True:
        pids = []
        for process in tagged(tag):
            process.send(signal.SIGKILL)
            pids.append(process.pid)
        if not pids:
            return
        if now() > until:
            raise OSError(f"these processes will not die: {pids}")
        all_end([process], until)


class Job:
    """A command in a process group of its own. Leaving its `with` kills all that it started.

    Its stdin is /dev/null and its output goes to files, unless descriptors are given; it takes
    those over. `sweep_afar` ends the processes on other machines after a bad run.
    """

    def __init__(self, command: Sequence[str], environment: Mapping[str, str],
                 stdin: Optional[int] = None, stdout: Optional[int] = None,
                 sweep_afar: Optional[Callable[[str], None]] = None) -> None:
        self.tag = f"{OUR_TAG}/{next(_serials)}"
        self._sweep_afar = sweep_afar
        self._succeeded = False
        self._out, self._err = tempfile.TemporaryFile(), tempfile.TemporaryFile()
        source = os.open(os.devnull, os.O_RDONLY) if stdin is None else stdin
        streams = source, self._out.fileno() if stdout is None else stdout, self._err.fileno()
        actions = [(os.POSIX_SPAWN_DUP2, fd, place) for place, fd in enumerate(streams)]
        words, variables = list(command), {**environment, TAG: self.tag}
        try:
            self.started = now()
            self.process = Process(os.posix_spawnp(words[0], words, variables, setpgroup=0,
                                                   file_actions=actions, setsigdef=CATCHABLE))
        except OSError as error:
            raise BadRun(f"cannot run {command[0]}: {error.strerror}") from error
        finally:
            os.close(source)
            if stdout is not None:
                os.close(stdout)

    def __enter__(self) -> Job:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if self._succeeded:
            all_end(tagged(self.tag), now() + STRAGGLER_SECONDS)
        self.process.send(signal.SIGKILL)
        sweep(self.tag)
        os.waitpid(self.process.pid, 0)
        self._out.close()
        self._err.close()
        if kind and self._sweep_afar:
            self._sweep_afar(self.tag)

    def finish(self, seconds: float) -> float:
        """Waits until it has succeeded, and returns the time at which it did."""
        in_time = is_readable(self.process.fd, self.started + seconds)
        ended = now()
        if not in_time:
            raise Hung(f"still running after {seconds:g} s")
        end = os.waitid(os.P_PID, self.process.pid, os.WEXITED | os.WNOWAIT)
        if end and (end.si_code != os.CLD_EXITED or end.si_status):
            how = "status" if end.si_code == os.CLD_EXITED else "signal"
            raise BadRun(f"{how} {end.si_status}: {self.complaint()}".rstrip(": "))
        self._succeeded = True
        return ended

    def output(self) -> str:
        self._out.seek(0)
        return self._out.read().decode(errors="replace")

    def complaint(self) -> str:
        """The start of its stderr, on one line and without rules."""
        text = os.pread(self._err.fileno(), 4096, 0).decode(errors="replace")
        return " ".join(word for word in text.split() if word.strip("-="))[:200]


class LiveJob(Job):
    """A job whose output is read while it runs."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        reader, writer = os.pipe()
        self._pipe = open(reader, "rb", buffering=0)
        self.heard = ""
        super().__init__(command, environment, stdout=writer)

    def __enter__(self) -> LiveJob:
        return self

    def __exit__(self, kind: object, *rest: object) -> None:
        super().__exit__(kind, *rest)
        self._pipe.close()

    def hear(self, text: str, times: int, seconds: float) -> None:
        while self.heard.count(text) < times:
            if not is_readable(self._pipe.fileno(), self.started + seconds):
                raise Hung(f"not under way after {seconds:g} s")
            more = self._pipe.read(65536)
            if not more:
                raise BadRun(f"ended before it was under way: {self.complaint()}")
            self.heard += more.decode(errors="replace")
