"""Builds Wayside and its peers, and says how each peer is started."""

import os
import subprocess
import sys
from pathlib import Path

from workloads import ROOT

PEERS = ROOT / "bench/peers"
# The spatial extension is packaged only for this version, so it runs the workloads with zones.
SPATIAL = ["duckdb==1.5.5", "duckdb-extension-spatial==1.5.5"]
SPATIAL_FOLDER = ROOT / "bench/cache/spatial"
JVM_FLAGS = ["-XX:+UseParallelGC", "-Xms3g", "-Xmx3g", "-XX:+AlwaysPreTouch"]


def cargo_build(package: Path, *flags: str) -> Path:
    command = ["cargo", "build", "--quiet", "--release", "--locked", "--target-dir", "target"]
    subprocess.run([*command, *flags], cwd=package, check=True)
    return package / "target/release"


def build_wayside() -> Path:
    return cargo_build(ROOT) / "wayside"


def build_peers(peers: list[str]) -> None:
    if "rust" in peers:
        cargo_build(PEERS / "rust", "--examples")
    if {"flink", "cep", "esper"} & set(peers):
        command = ["mvn", "--batch-mode", "--quiet", "compile", "dependency:build-classpath"]
        subprocess.run(command, cwd=PEERS / "jvm", check=True, stdout=sys.stderr)
    if "duckdb" in peers and not SPATIAL_FOLDER.exists():
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--target"]
        subprocess.run([*command, str(SPATIAL_FOLDER), *SPATIAL], check=True)


def rust(job: str, events: Path, zones: list[str]) -> list[str]:
    return [str(PEERS / "rust/target/release/examples" / job), str(events), *zones]


def jvm(engine: str, job: str, zones: list[str]) -> list[str]:
    target = PEERS / "jvm/target"
    classpath = os.pathsep.join([str(target / "classes"), (target / "classpath").read_text()])
    java = Path(os.environ["JAVA_HOME"], "bin/java") if "JAVA_HOME" in os.environ else "java"
    return [str(java), *JVM_FLAGS, "-cp", classpath, "peers.Main", engine, job, *zones]


def duckdb(job: str, zones: list[str]) -> list[str]:
    older = ["env", f"PYTHONPATH={SPATIAL_FOLDER}"] if zones else []
    return [*older, sys.executable, str(PEERS / "duck.py"), job, *zones]
