"""Loads `wayside serve` over HTTP, with each rule of `rules_10k` as its own subscription."""

import argparse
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
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import workloads

FLEET = 10_000
LATENESS = 0.2
BODY_EVENTS = 1_000
SENDERS = 3
RUIN = b"rule all each a, b, c when a(distance(b) < 9 km and distance(c) < 9 km)"


@dataclass
class Client:
    port: int
    token: str

    def __post_init__(self) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def open(self, method: str, path: str, body: bytes = b"") -> http.client.HTTPResponse:
        headers = {"Authorization": f"Bearer {self.token}"}
        self.connection.request(method, f"/v1/{path}", body, headers)
        reply = self.connection.getresponse()
        if reply.status >= 300:
            raise SystemExit(f"{method} {path}: {reply.status} {reply.read()!r}")
        return reply

    def ask(self, method: str, path: str, body: bytes = b"") -> Any:
        return json.loads(self.open(method, path, body).read())

    def another(self) -> "Client":
        return Client(self.port, self.token)


@contextmanager
def server(binary: Path, folder: Path, stream: dict[str, str]) -> Iterator[Client]:
    """With the stream `s` and its subscriptions. Its data is on the disk that holds `folder`."""
    token = secrets.token_hex(32)
    with tempfile.TemporaryDirectory(dir=folder) as data:
        command = [str(binary), "serve", "--data", data, "--listen", "127.0.0.1:0"]
        env = {**os.environ, "WAYSIDE_ADMIN_TOKEN": token}
        with subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as process:
            try:
                assert process.stdout
                client = Client(int(process.stdout.readline().rsplit(":", 1)[1]), token)
                client.ask("PUT", "streams/s", json.dumps(stream).encode())
                lines = (folder / "rules_10k.rules").read_bytes().splitlines(keepends=True)
                for index, pair in enumerate(zip(lines[::2], lines[1::2], strict=True)):
                    client.ask("PUT", f"streams/s/rules/r{index}", b"".join(pair))
                yield client
            finally:
                process.terminate()


def bodies(folder: Path, size: int) -> list[bytes]:
    header, *rows = (folder / "events.csv").read_bytes().splitlines(keepends=True)
    return [header + b"".join(rows[at : at + size]) for at in range(0, len(rows), size)]


def send(client: Client, body: bytes) -> None:
    receipt = client.ask("POST", "streams/s/events", body)
    if receipt["accepted"] != body.count(b"\n") - 1:
        raise SystemExit(f"not every event was accepted: {receipt}")


def throughput(binary: Path, folder: Path) -> None:
    """Senders take turns with a second of the fleet each."""
    seconds = bodies(folder, FLEET)
    with server(binary, folder, {"clock": "recorded", "lateness": "10 s"}) as client:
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
    """Another user puts a rule that looks at every three vehicles."""
    rights = json.dumps({"roles": ["subscribe"], "streams": ["s"]}).encode()
    user = Client(admin.port, admin.ask("PUT", "users/careless", rights)["token"])
    time.sleep(pause)
    user.ask("PUT", "streams/s/rules/ruin", RUIN)
    time.sleep(pause / 2)
    if user.ask("GET", "streams/s/rules/ruin")["state"] != "stopped":
        raise SystemExit("the ruinous rule was not stopped")


def latency(binary: Path, folder: Path, rate: int, seconds: int, has_ruin: bool) -> None:
    """The workload is played faster than it was recorded, each body stamped as it is sent."""
    count = rate * seconds // BODY_EVENTS
    parts = [re.split(rb"(?<=,)\d{10}(?=,)", it) for it in bodies(folder, BODY_EVENTS)[:count]]
    with server(binary, folder, {"lateness": f"{LATENESS} s"}) as client:
        # The first events fix the stream's form, and all the rules then compile for it.
        send(client, stamped(parts[0]))
        time.sleep(3)
        reply, start = client.another().open("GET", "matches/live?after=now"), time.time()
        with ThreadPoolExecutor(2) as pool:
            following = pool.submit(follow, reply, start + seconds)
            ruined = pool.submit(ruin, client.another(), seconds / 2) if has_ruin else None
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
        f"at {reached:,.0f} events a second{', beside a ruinous rule' * has_ruin}, "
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
    args = parser.parse_args()
    throughput(args.binary, args.workloads)
    for has_ruin in [False, True]:
        latency(args.binary, args.workloads, args.rate, 20, has_ruin)


if __name__ == "__main__":
    main()
