"""Starts Wayside and its peers, and takes one timing at a time from each."""

import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Run:
    seconds: float
    matches: int


def whole_process(command: list[str]) -> Run:
    """Times a program whose lines of output each end in a count."""
    start = time.perf_counter()
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True)
    seconds = time.perf_counter() - start
    return Run(seconds, sum(int(line.split()[-1]) for line in done.stdout.splitlines()))


def two_at_once(command: list[str]) -> Run:
    """Times two copies of a program, as half of what both took together."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL):
        matches = whole_process(command).matches
    return Run((time.perf_counter() - start) / 2, matches)


def wayside_run(binary: Path, rules: Path, events: Path, threads: int) -> list[str]:
    return [str(binary), "run", str(rules), str(events), "--quiet", "--threads", str(threads)]


def counting(binary: Path, folder: Path, workload: str, threads: int) -> list[str]:
    rules, events = folder / f"{workload}.rules", folder / "events.csv"
    return [*wayside_run(binary, rules, events, threads), "--count"]


def writing(command: list[str], output: Path) -> Run:
    seconds = whole_process([*command, "--format", "jsonl", "--output", str(output)]).seconds
    matches = output.read_bytes().count(b"\n")
    output.unlink()
    return Run(seconds, matches)


def peak_megabytes(command: list[str]) -> float:
    """All resident memory, the program's own code included, in a run that is not timed.

    A child's own `getrusage` would count this process too, so the peak is read from Linux's /proc.
    """
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
            time.sleep(0.001)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak * 1024e-6


@dataclass
class WarmPeer:
    """A process that is idle until it is asked, and then times itself."""

    process: subprocess.Popen[str]

    def ask(self, *fields: object) -> Run:
        assert self.process.stdin and self.process.stdout
        print(*fields, sep="\t", file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline().split()
        if len(answer) != 2:
            raise SystemExit(f"{self.process.args!r} answered {answer}")
        return Run(float(answer[0]), int(answer[1]))


@contextmanager
def warm_peer(command: list[str]) -> Iterator[WarmPeer]:
    """The peer ends when its standard input does."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as it:
        yield WarmPeer(it)
