"""Twenty updates on a running cluster, by rollcheck and by Chainsaw."""

import json
import subprocess
import time
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from cluster import BareCluster
from measure import API_SERVER, CONTROLLER, CORES, ETCD, Programs, cpu_seconds, run, say, update

COPIES = 20
ROUNDS = 5


def own_round(programs: Programs) -> tuple[float, float]:
    """Its seconds, reports included, and the floor."""
    one = run(programs, update("yardstick", copies=COPIES))
    start = one.until("Running")
    others = [one.child(sign) for sign in (ETCD, API_SERVER, CONTROLLER)]
    before = sum(map(cpu_seconds, others))
    # The last line may come when they are gone already.
    for _ in range(COPIES - 1):
        one.until("PASS")
    floor = (sum(map(cpu_seconds, others)) - before) / CORES
    return one.finish().seconds - start, floor


def chainsaw_steps(generation: int) -> list[Any]:
    head = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "app"}}
    labels = {"app": "app"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "app", "image": f"app:v{generation}"}]}}
    spec = {"replicas": 4, "selector": {"matchLabels": labels}, "template": template}
    status = {"observedGeneration": generation, "replicas": 4, "updatedReplicas": 4, "availableReplicas": 4}
    return [{"apply": {"resource": head | {"spec": spec}}}, {"assert": {"resource": head | {"status": status}}}]


def chainsaw_round(chainsaw: Path, cluster: BareCluster, flags: list[str]) -> float:
    with cluster.working() as kubeconfig:
        start = time.monotonic()
        ran = subprocess.run(
            [chainsaw, "test", "tests", *flags], env={"KUBECONFIG": str(kubeconfig)}, capture_output=True, check=False
        )
        if ran.returncode != 0 or ran.stdout.count(b"--- PASS: chainsaw/") != COPIES:
            raise SystemExit(f"Chainsaw did not pass {COPIES} tests:\n{(ran.stdout + ran.stderr).decode()[-3000:]}")
        return time.monotonic() - start


def write_chainsaw_tests() -> None:
    for number in range(COPIES):
        test = {
            "apiVersion": "chainsaw.kyverno.io/v1alpha1",
            "kind": "Test",
            "metadata": {"name": f"update-{number}"},
            "spec": {"steps": [{"try": chainsaw_steps(1) + chainsaw_steps(2)}]},
        }
        Path(f"tests/{number}").mkdir(parents=True)
        Path(f"tests/{number}/chainsaw-test.yaml").write_text(json.dumps(test))


def say_own(rounds: list[tuple[float, float]]) -> float:
    seconds, floor = map(median, zip(*rounds))
    say(f"rollcheck: {seconds:.2f} s, which is {seconds / floor:.2f} times the floor of {floor:.2f} s")
    return seconds


def against_chainsaw(programs: Programs) -> None:
    if not programs.chainsaw:
        say_own([own_round(programs) for _ in range(ROUNDS)])
        return say("Chainsaw: not run; name it with --chainsaw")
    write_chainsaw_tests()
    peer = partial(chainsaw_round, programs.chainsaw, BareCluster(programs))
    parallel = ["--parallel", str(COPIES)]
    best = [*parallel, "--skip-delete"]
    # In turn, so that a slow minute of the machine's falls on both.
    own, at_best = zip(*((own_round(programs), peer(best)) for _ in range(ROUNDS)))
    seconds = say_own(list(own))
    for flags, theirs in (best, median(at_best)), (parallel, peer(parallel)), ([], peer([])):
        say(f"Chainsaw {' '.join(flags) or 'with its defaults'}: {theirs:.1f} s, {theirs / seconds:.1f} times as long")
