"""What rollcheck adds to the time and the CPU that Kubernetes takes anyway."""

import time
from pathlib import Path
from statistics import median

from cluster import BareCluster, Client, Command
from measure import API_SERVER, BUILT_IN, CONTROLLER, CORES, Programs, Run, idling, report, run, say, update, whole_run

ROUNDS = 5
REQUESTS = 1000


def cold_start(programs: Programs) -> None:
    cluster, rounds = BareCluster(programs), []
    for _ in range(ROUNDS):
        start = time.monotonic()
        with cluster.ready():
            bare = time.monotonic() - start
        one = run(programs, update("plain", pace="patient"))
        rounds.append((bare, one.until("Running"), one.finish().seconds))
    bare, running, whole = map(median, zip(*rounds))
    say(f"etcd and the API server alone are ready in {bare:.2f} s")
    say(f"rollcheck has the controller at work {running - bare:.2f} s later, at {running / bare:.2f} times that")
    say(f"a plain update then takes {whole - running:.2f} s, with its reports")


def proxy_delay(programs: Programs) -> None:
    maps = "/api/v1/namespaces/lane-000001/configmaps"
    with idling(programs) as idle:
        direct = Client(Path(f"/proc/{idle.child(API_SERVER)}/cwd/kubeconfig"))
        proxied = Client(Path(Command.of(idle.child(CONTROLLER)).environment["KUBECONFIG"]))
        time.sleep(1)
        direct.call("POST", maps, {"metadata": {"name": "probe"}})

        def milliseconds(client: Client, method: str) -> float:
            body = {"data": {"at": str(time.time_ns())}} if method == "PATCH" else None
            start = time.perf_counter()
            if client.call(method, f"{maps}/probe", body) != 200:
                raise SystemExit(f"a {method} failed")
            return (time.perf_counter() - start) * 1000

        for method in "GET", "PATCH":
            pairs = [(milliseconds(direct, method), milliseconds(proxied, method)) for _ in range(REQUESTS)]
            without, through = map(median, zip(*pairs))
            say(f"{method}: {through - without:.2f} ms more than {without:.2f} ms, or {through / without:.2f} times")


def whole_profiles(programs: Programs) -> None:
    for name in BUILT_IN:
        say_cost(name, whole_run(programs, name).finish())


def say_cost(name: str, one: Run) -> None:
    cases = sum(bool(case["tries"]) for case in report()["cases"])
    floor, share = (one.all_cpu - one.own_cpu) / CORES, one.own_cpu / one.all_cpu
    say(f"{name}: {cases} cases in {one.seconds:.0f} s, with a floor of {floor:.0f} s; rollcheck has {share:.1%} of the CPU")
