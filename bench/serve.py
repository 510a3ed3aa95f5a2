"""Loads `wayside serve` over HTTP, with each rule of `rules_10k` as its own subscription."""

import argparse
import gc
import http.client
import json
import os
import re
import secrets
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import processes
import workloads

FLEET = 10_000
LATENESS = 0.2
BODY_EVENTS = 1_000
SENDERS = 3
# Three times as often as by default, so that every measure of latency takes one in.
SETTINGS = '[streams]\ncheckpoint_every = "20 s"\n'
CARELESS = b"rule all each a, b when a(distance(b) < 9 km)"
DORMANT = (
    b'rule all each a, b, c when a(id = "rogue" and distance(b) < 9 km and distance(c) < 9 km)'
)


@dataclass
class Client:
    port: int
    token: str

    def __post_init__(self) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def attempt(self, method: str, path: str, body: bytes) -> http.client.HTTPResponse:
        headers = {"Authorization": f"Bearer {self.token}"}
        self.connection.request(method, f"/v1/{path}", body, headers)
        return self.connection.getresponse()

    def open(self, method: str, path: str, body: bytes = b"") -> http.client.HTTPResponse:
        reply = self.attempt(method, path, body)
        if reply.status >= 300:
            raise SystemExit(f"{method} {path}: {reply.status} {reply.read()!r}")
        return reply

    def ask(self, method: str, path: str, body: bytes = b"") -> Any:
        return json.loads(self.open(method, path, body).read())

    def another(self) -> "Client":
        return Client(self.port, self.token)


@dataclass
class Setup:
    binary: Path
    # The workloads. The server's data is on the same disk.
    folder: Path
    database: str | None
    processes: int

    def commands(self, home: str) -> list[list[str]]:
        settings = Path(home, "settings.toml")
        settings.write_text(f'data = "data"\nlisten = "127.0.0.1:0"\n{SETTINGS}')
        command = [str(self.binary), "serve", "--config", str(settings)]
        if self.processes == 1:
            return [command]
        hosts = processes.on_loopback(self.processes)
        return processes.members([*command, "--threads", "1"], hosts)

    @contextmanager
    def variables(self) -> Iterator[dict[str, str]]:
        """In PostgreSQL, each server gets a schema that goes with it."""
        if not self.database:
            yield {}
            return
        schema, psql = f"bench_{secrets.token_hex(8)}", ["psql", "-Xq", self.database, "-c"]
        subprocess.run([*psql, f"CREATE SCHEMA {schema}"], check=True)
        try:
            joint = "&" if "?" in self.database else "?"
            yield {"WAYSIDE_DATABASE": f"{self.database}{joint}options=-csearch_path%3D{schema}"}
        finally:
            drop = f"SET client_min_messages = warning; DROP SCHEMA {schema} CASCADE"
            subprocess.run([*psql, drop], check=True)


@contextmanager
def server(setup: Setup, stream: dict[str, str]) -> Iterator[Client]:
    """With the stream `s` and its subscriptions."""
    token = secrets.token_hex(32)
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory(dir=setup.folder))
        env = os.environ | stack.enter_context(setup.variables()) | {"WAYSIDE_ADMIN_TOKEN": token}
        first, *_ = (
            stack.enter_context(
                subprocess.Popen(it, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            )
            for it in setup.commands(home)
        )
        stack.callback(first.terminate)
        assert first.stdout
        client = Client(int(first.stdout.readline().rsplit(b":", 1)[1]), token)
        client.ask("PUT", "streams/s", json.dumps(stream).encode())
        lines = (setup.folder / "rules_10k.rules").read_bytes().splitlines(keepends=True)
        for index, pair in enumerate(zip(lines[::2], lines[1::2], strict=True)):
            client.ask("PUT", f"streams/s/rules/r{index}", b"".join(pair))
        yield client


def bodies(folder: Path, size: int) -> list[bytes]:
    header, *rows = (folder / "events.csv").read_bytes().splitlines(keepends=True)
    return [header + b"".join(rows[at : at + size]) for at in range(0, len(rows), size)]


def send(client: Client, body: bytes) -> None:
    receipt = client.ask("POST", "streams/s/events", body)
    if receipt["accepted"] != body.count(b"\n") - 1:
        raise SystemExit(f"not every event was accepted: {receipt}")


def throughput(setup: Setup) -> None:
    """Senders take turns with a second of the fleet each."""
    seconds = bodies(setup.folder, FLEET)
    with server(setup, {"clock": "recorded", "lateness": "10 s"}) as client:
        left = iter(seconds)

        def sender(own: Client) -> None:
            for body in left:
                send(own, body)

        start = time.perf_counter()
        with ThreadPoolExecutor(SENDERS) as pool:
            list(pool.map(sender, [client.another() for _ in range(SENDERS)]))
        client.ask("POST", "streams/s/seal")
        took = time.perf_counter() - start
        matches = int(client.ask("GET", "matches?after=now")["next"])
    if matches != workloads.METRES["rules_10k"]:
        raise SystemExit(f"the event base has {matches} matches")
    print(f"{workloads.EVENTS / took:,.0f} events a second, with {matches:,} matches stored")


def follow(reply: http.client.HTTPResponse, until: float) -> list[tuple[float, bytes]]:
    """Only notes when each piece came, so that it keeps up."""
    pieces = []
    while time.time() < until:
        piece = reply.read1(1 << 20)
        pieces.append((time.time(), piece))
    return pieces


def ruin(admin: Client, pause: float) -> None:
    """Another user puts a rule over every two vehicles, and a dormant one over every three."""
    rights = json.dumps({"roles": ["subscribe"], "streams": ["s"]}).encode()
    user = Client(admin.port, admin.ask("PUT", "users/careless", rights)["token"])
    time.sleep(pause)
    if b"your limit" not in user.attempt("PUT", "streams/s/rules/ruin", CARELESS).read():
        raise SystemExit("the careless rule was not refused")
    user.ask("PUT", "streams/s/rules/ruin", DORMANT)
    time.sleep(pause)
    send(admin, stamped([b"id,time,x,y\nrogue,", b",10000,10000\n"]))
    time.sleep(pause / 2)
    if user.ask("GET", "streams/s/rules/ruin")["state"] != "stopped":
        raise SystemExit("the ruinous rule was not stopped")


def latency(setup: Setup, rate: int, seconds: int, has_ruin: bool) -> None:
    """The workload is played faster than it was recorded, each body stamped as it is sent."""
    count = rate * seconds // BODY_EVENTS
    parts = [
        re.split(rb"(?<=,)\d{10}(?=,)", it) for it in bodies(setup.folder, BODY_EVENTS)[:count]
    ]
    # To look through those would hold up the sender and the follower for some 50 ms at a time.
    gc.freeze()
    with server(setup, {"lateness": f"{LATENESS} s"}) as client:
        # The first events fix the stream's form, and all the rules then compile for it.
        for _ in range(4):
            send(client, stamped(parts[0]))
            time.sleep(1.5)
        reply, start = client.another().open("GET", "matches/live?after=now"), time.time()
        with ThreadPoolExecutor(2) as pool:
            following = pool.submit(follow, reply, start + seconds)
            ruined = pool.submit(ruin, client.another(), seconds / 3) if has_ruin else None
            for index, part in enumerate(parts[1:]):
                time.sleep(max(0, start + index * BODY_EVENTS / rate - time.time()))
                send(client, stamped(part))
            reached = count * BODY_EVENTS / (time.time() - start)
            pieces = following.result()
            if ruined:
                ruined.result()
    delays, rest = [], b""
    for came, piece in pieces:
        whole, _, rest = (rest + piece).rpartition(b"\n")
        for at in re.findall(rb'"at":"([^"]+)"', whole):
            delays.append(
                1000 * (came - datetime.fromisoformat(at.decode()).timestamp() - LATENESS)
            )
    shares = statistics.quantiles(delays, n=100)
    print(
        f"at {reached:,.0f} events a second{', beside ruinous rules' * has_ruin}, "
        f"of {len(delays):,} alerts half came within lateness and {shares[49]:.0f} ms, "
        f"99 % within {shares[98]:.0f} ms, and all within {max(delays):.0f} ms"
    )


def stamped(parts: list[bytes]) -> bytes:
    return (b"%d" % (1000 * time.time())).join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("workloads", type=Path, help="the folder that bench/run made")
    parser.add_argument("--rate", type=int, default=100_000, help="while latency is measured")
    parser.add_argument("--database", metavar="URL", help="of PostgreSQL; it needs psql")
    parser.add_argument("--processes", type=int, default=1, help="of one thread, with --database")
    args = parser.parse_args()
    if args.processes > 1 and not args.database:
        parser.error("a cluster needs --database")
    setup = Setup(args.binary, args.workloads, args.database, args.processes)
    throughput(setup)
    # A cluster does not try rules first.
    for has_ruin in [False, True] if args.processes == 1 else [False]:
        latency(setup, args.rate, 20, has_ruin)


if __name__ == "__main__":
    main()
