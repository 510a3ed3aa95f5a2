"""Starts the processes of a cluster on this machine."""

import itertools
import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

# Below those that the system gives to callers.
PORTS = (10_000 + (os.getpid() * 500 + step) % 20_000 for step in itertools.count())
PATIENCE = 300


@dataclass
class Outcome:
    status: int
    out: bytes
    err: str


@dataclass
class Process:
    child: subprocess.Popen[bytes]
    out: IO[bytes]
    err: IO[bytes]

    def end(self, seconds: float = PATIENCE) -> Outcome:
        status = self.child.wait(seconds)
        self.out.seek(0)
        self.err.seek(0)
        return Outcome(status, self.out.read(), self.err.read().decode())


def is_free(port: int) -> bool:
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


def on_loopback(count: int) -> list[str]:
    return [f"127.0.0.1:{port}" for port in itertools.islice(filter(is_free, PORTS), count)]


def members(command: Sequence[object], hosts: list[str]) -> list[list[str]]:
    """The command of each process."""
    flags = [*map(str, command), "--hosts", ",".join(hosts), "--process"]
    return [[*flags, str(index)] for index in range(len(hosts))]


@contextmanager
def started(commands: list[list[str]], folder: Path | None = None) -> Iterator[list[Process]]:
    with ExitStack() as stack:
        processes = []
        for command in commands:
            out, err = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))
            child = subprocess.Popen(
                command, cwd=folder, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )
            stack.enter_context(child)
            stack.callback(child.kill)
            processes.append(Process(child, out, err))
        yield processes


def alone(command: Sequence[object], folder: Path | None = None) -> Outcome:
    with started([list(map(str, command))], folder) as [process]:
        return process.end()


def together(command: Sequence[object], count: int, folder: Path | None = None) -> Outcome:
    """That of process 0. The others must end with its status, and write no output."""
    with started(members(command, on_loopback(count)), folder) as processes:
        first, *others = (process.end() for process in processes)
    for other in others:
        if (other.status, other.out) != (first.status, b""):
            raise SystemExit(f"{command} on {count}: {first.err}\nbut another process: {other}")
    return first


def write_head(source: Path, target: Path, events: int) -> Path:
    with source.open("rb") as lines, target.open("wb") as out:
        out.writelines(itertools.islice(lines, events + 1))
    return target
