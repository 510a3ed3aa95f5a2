"""Holds clusters to the bytes of one process: on cases, on workloads, and after failures."""

import argparse
import itertools
import os
import random
import re
import subprocess
import tempfile
import time
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import workloads
from processes import Outcome, Process, alone, members, on_loopback, started, together, write_head

AS_ROOT = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]


def require(is_true: bool, fault: object) -> None:
    if not is_true:
        raise SystemExit(f"failed: {fault}")


def seen(outcome: Outcome) -> tuple[int, bytes, str]:
    return outcome.status, outcome.out, re.sub(r" \([\d.]+ s\)|note: resuming.*\n", "", outcome.err)


def hold(command: Sequence[object], counts: Sequence[int], folder: Path, *flags: object) -> Outcome:
    one = alone(command, folder)
    for count in counts:
        many = together([*command, "--threads", 1, *flags], count, folder)
        require(seen(many) == seen(one), f"{command} on {count}:\n{many.err}\nand on 1:\n{one.err}")
    return one


def check_cases(wayside: Path) -> None:
    total = 0
    for path in sorted((workloads.SHARED / "cases").glob("*.toml")):
        suite = tomllib.loads(path.read_text(encoding="utf-8"))
        for case in ({**suite.get("defaults", {}), **it} for it in suite["case"]):
            files = {
                "case.rules": case["rules"],
                "input.csv": case["input"],
                **case.get("files", {}),
            }
            with tempfile.TemporaryDirectory() as folder:
                for name, text in files.items():
                    Path(folder, name).write_text(text, encoding="utf-8")
                command = [wayside, "run", "case.rules", "input.csv", *case.get("args", [])]
                # So small that every process reads some.
                hold(command, [1, 2, 3, 4], Path(folder), "--piece-size", 40)
            total += 1
    require(total > 0, "there are no cases")
    print(f"{total} cases give the same bytes on 1 to 4 processes", flush=True)


def check_workloads(wayside: Path, folder: Path, is_full: bool) -> None:
    """Unless it is full, each workload in metres runs on one number of processes."""
    turns = itertools.cycle([2, 3, 4])
    for name, expected in workloads.METRES.items():
        command, count = [wayside, "run", f"{name}.rules", "events.csv", "--count"], next(turns)
        lines = together([*command, "--threads", 1], count, folder).out.splitlines()
        require(sum(int(it.split()[-1]) for it in lines) == expected, f"{name} on {count}")
        print(f"{name} on {count} processes: {expected}", flush=True)
    sets = {folder: workloads.METRES, folder / "degrees": workloads.DEGREES}
    for place, counts in sets.items() if is_full else []:
        for name, expected in counts.items():
            one = hold([wayside, "run", f"{name}.rules", "events.csv"], [1, 2, 3, 4], place)
            require(one.out.count(b"\n") == expected, name)
            print(f"{place.name}/{name} gives the same bytes on 1 to 4 processes", flush=True)


def ip(*words: str) -> None:
    subprocess.run([*AS_ROOT, "ip", *words], check=True)


@contextmanager
def two_machines() -> Iterator[list[str]]:
    """Network namespaces that are linked to each other, and to nothing else."""
    names = [f"wayside-{os.getpid()}-{side}" for side in "ab"]
    with ExitStack() as stack:
        for name in names:
            ip("netns", "add", name)
            stack.callback(ip, "netns", "delete", name)
        ip("-n", names[0], "link", "add", "wire", "type", "veth", "peer", "wire", "netns", names[1])
        for number, name in enumerate(names, 1):
            ip("-n", name, "address", "add", f"192.0.2.{number}/24", "dev", "wire")
            ip("-n", name, "link", "set", "wire", "up")
            ip("-n", name, "link", "set", "lo", "up")
        yield names


def inside(namespace: str, command: list[str]) -> list[str]:
    as_user = ["setpriv", f"--reuid={os.getuid()}", f"--regid={os.getgid()}", "--keep-groups"]
    return [*AS_ROOT, "ip", "netns", "exec", namespace, *as_user, *command]


class Job:
    """One that is interrupted again and again."""

    def __init__(self, wayside: Path, workloads: Path, folder: Path) -> None:
        names = ["pairs", "sequence", "collision"]
        rules = "".join((workloads / f"{name}.rules").read_text() for name in names)
        (folder / "all.rules").write_text(rules)
        write_head(workloads / "events.csv", folder / "events.csv", 400_000)
        self.folder, self.output = folder, folder / "out.csv"
        plain = [wayside, "run", "all.rules", "events.csv"]
        self.expected = seen(alone([*plain, "--format", "csv"], folder))
        self.command = [*plain, "--output", self.output, "--threads", 1, "--piece-size", 50_000]
        self.command += ["--checkpoints", "kept", "--checkpoint-interval", "0.02 s"]

    def latest(self) -> bytes | None:
        path = self.folder / "kept/wayside.checkpoint"
        return path.read_bytes() if path.exists() else None

    def wait_for_checkpoint(self, before: bytes | None, first: Process) -> None:
        while self.latest() == before:
            require(first.child.poll() is None, "the run ended before it was interrupted")
            time.sleep(0.001)

    def require_stopped(self, processes: list[Process], words: str) -> None:
        for outcome in (process.end(30) for process in processes):
            is_clear = words in outcome.err and "panicked" not in outcome.err
            require(outcome.status == 1 and is_clear and not self.output.exists(), outcome)

    def kill(self, count: int, dice: random.Random) -> None:
        before, victim = self.latest(), dice.randrange(count)
        with started(members(self.command, on_loopback(count)), self.folder) as processes:
            self.wait_for_checkpoint(before, processes[0])
            time.sleep(dice.uniform(0, 0.02))
            processes.pop(victim).child.kill()
            self.require_stopped(processes, f"process {victim} at 127.0.0.1")

    def cut(self) -> None:
        hosts = ["192.0.2.1:7000", "192.0.2.1:7001", "192.0.2.2:7000"]
        commands, before = members([*self.command, "--peer-timeout", "2 s"], hosts), self.latest()
        with two_machines() as (a, b):
            commands = [inside(*it) for it in zip([a, a, b], commands, strict=True)]
            with started(commands, self.folder) as processes:
                self.wait_for_checkpoint(before, processes[0])
                ip("-n", b, "link", "set", "wire", "down")
                self.require_stopped(processes, "is lost: nothing has come from it for 2 s")

    def finish(self, count: int) -> None:
        outcome = together(self.command, count, self.folder)
        require("resuming" in outcome.err and outcome.status == 0, outcome.err)
        outcome.out = self.output.read_bytes()
        require(seen(outcome) == self.expected, f"a resumed run differs: {outcome.err}")
        self.output.unlink()


def check_failures(wayside: Path, folder: Path, rounds: int) -> None:
    dice = random.Random(1)
    with tempfile.TemporaryDirectory() as scratch:
        job = Job(wayside, folder, Path(scratch))
        for _ in range(rounds):
            *killed, last = dice.sample([1, 2, 3, 4], 4)
            for count in killed:
                job.kill(count, dice)
            job.finish(last)
            print(f"killed on {killed} processes, and finished on {last}", flush=True)
        job.cut()
        job.finish(2)
        print("cut off one of 3 processes, and finished on 2")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wayside", type=lambda it: Path(it).resolve())
    parser.add_argument("workloads", type=lambda it: Path(it).resolve(), help="filled if empty")
    parser.add_argument("--full", action="store_true", help="all the bytes, and more kills")
    args = parser.parse_args()
    workloads.make_metres_and_degrees(args.workloads)
    check_cases(args.wayside)
    check_failures(args.wayside, args.workloads, 10 if args.full else 1)
    check_workloads(args.wayside, args.workloads, args.full)


if __name__ == "__main__":
    main()
