"""Runs rollcheck, and reads what it and its children have used."""

import ctypes
import json
import os
import resource
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CORES = len(os.sched_getaffinity(0))
ETCD, API_SERVER, CONTROLLER = "--data-dir=etcd", "--etcd-servers=", "--controllers=deployment"
# The profiles that need no checkout.
BUILT_IN = "deployment", "statefulset", "daemonset", "reference-nodes", "reference"

# Orphans become our children, so that their CPU time is counted too.
PR_SET_CHILD_SUBREAPER = 36
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)


@dataclass
class Programs:
    rollcheck: Path
    chainsaw: Path | None


def say(text: str) -> None:
    print(f"  {text}", flush=True)


def update(name: str, replicas: int = 4, pace: str = "eager", copies: int = 1) -> str:
    """Writes a scenario that creates a Deployment with Kubernetes' default budgets, and updates it."""
    scenario = {
        "version": 1,
        "title": "A Deployment is updated",
        "strategies": ["rolling"],
        "matrix": {"copy": list(range(copies))},
        "steps": [
            {"kubelet": pace},
            {"create": {"replicas": replicas, "maxUnavailable": "25%", "maxSurge": "25%"}},
            {"until": "done"},
            {"update": "v2"},
            {"until": "done"},
        ],
    }
    Path(f"{name}.yaml").write_text(json.dumps(scenario))
    return f"{name}.yaml"


def stat(pid: int) -> list[str]:
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()


def cpu_seconds(pid: int) -> float:
    return sum(map(int, stat(pid)[11:13])) / os.sysconf("SC_CLK_TCK")


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Run:
    """One command of rollcheck's. Its figures are whole once it has been waited for."""

    def __init__(self, programs: Programs, *arguments: str) -> None:
        self.cpu_before = children_cpu_seconds()
        self.started = time.monotonic()
        self.process = subprocess.Popen([programs.rollcheck, *arguments], stdout=subprocess.PIPE, text=True)
        self.lines: list[str] = []
        self.seconds = self.own_cpu = self.all_cpu = self.peak_mb = 0.0
        threading.Thread(target=self.watch_memory, daemon=True).start()

    def watch_memory(self) -> None:
        with suppress(OSError, IndexError):
            while True:
                status = Path(f"/proc/{self.process.pid}/status").read_text()
                self.peak_mb = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
                time.sleep(0.1)

    def until(self, start: str) -> float:
        """The seconds from its start to the next line that starts so."""
        for line in self.process.stdout or []:
            self.lines.append(line)
            if line.startswith(start):
                return time.monotonic() - self.started
        raise SystemExit(f"rollcheck never said `{start}`:\n{''.join(self.lines)}")

    def child(self, sign: str) -> int:
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                is_child = int(stat(int(folder.name))[1]) == self.process.pid
                if is_child and sign in (folder / "cmdline").read_text():
                    return int(folder.name)
        raise SystemExit(f"rollcheck has no child with `{sign}`")

    def until_end(self) -> None:
        self.lines.extend(self.process.stdout or [])

    def wait(self) -> int:
        """For its exit code, and for every other child of ours."""
        self.until_end()
        os.waitid(os.P_PID, self.process.pid, os.WEXITED | os.WNOWAIT)
        self.seconds = time.monotonic() - self.started
        self.own_cpu = cpu_seconds(self.process.pid)
        self.process.wait()
        with suppress(ChildProcessError):
            while True:
                os.wait()
        self.all_cpu = children_cpu_seconds() - self.cpu_before
        return self.process.returncode

    def finish(self, code: int = 0) -> "Run":
        if self.wait() != code:
            raise SystemExit(f"rollcheck exited with {self.process.returncode}:\n{''.join(self.lines[-80:])}")
        return self


def run(programs: Programs, suite: str, *flags: str, command: str = "run") -> Run:
    return Run(programs, command, "--no-config", "--profile", "deployment", "--suite", suite, "--out", "out", *flags)


def whole_run(programs: Programs, name: str, *flags: str) -> Run:
    reference = str(programs.rollcheck.with_name("rollcheck-reference"))
    own = ["--controller-bin", reference] if name.startswith("reference") else []
    return Run(programs, "run", "--no-config", "--profile", name, "--out", "out", *own, *flags)


def report() -> Any:
    return json.loads(Path("out/report.json").read_text())


@contextmanager
def idling(programs: Programs) -> Iterator[Run]:
    """A run whose one lane is open, and does nothing."""
    start = [{"create": {"replicas": 1}}, {"until": "done"}, {"stays": {"that": "done", "for": "1h"}}]
    Path("idle.yaml").write_text(json.dumps({"version": 1, "title": "Idle", "strategies": ["rolling"], "steps": start}))
    idle = run(programs, "idle.yaml")
    try:
        idle.until("Running")
        yield idle
    finally:
        idle.process.terminate()
        idle.finish(143)
