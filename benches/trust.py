"""Whether verdicts hold over thousands of tries, also while other work takes every core."""

import os
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import count, cycle
from pathlib import Path

from measure import BUILT_IN, CORES, Programs, report, say, whole_run
from overhead import say_cost

TRIES = 5000
TRIES_OF_EACH_DEFECT = 20


@contextmanager
def loaded() -> Iterator[None]:
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(CORES)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def false_alarms(programs: Programs) -> None:
    seeds = count(1)
    # Scenarios play fastest when few run at once, as in a focused run.
    rounds = ("idle", nullcontext, TRIES / 2, []), ("loaded", loaded, TRIES / 2, []), ("few jobs", nullcontext, 1000, ["--jobs", "4"])
    for label, load, fewest, flags in rounds:
        outcomes: Counter[str] = Counter()
        names = cycle(BUILT_IN)
        while outcomes.total() < fewest:
            name = next(names)
            with load():
                ran = whole_run(programs, name, "--seed", str(next(seeds)), *flags)
                ran.until_end()
            code = ran.wait()
            if label == "idle":
                say_cost(name, ran)
            tries = [one["outcome"] for case in report()["cases"] for one in case["tries"]]
            if not tries:
                raise SystemExit(f"{name} exited with {code}, and tried nothing")
            outcomes.update(tries)
            if code != 0:
                say(f"{name} exited with {code}; see {shutil.move('out', tempfile.mkdtemp())}")
        say(f"{label}: {outcomes.total()} tries, {dict(outcomes)}")


def defects(_: Programs) -> None:
    """Of the checkout's test build, since the tests hold the matrix."""
    command = ["cargo", "test", "--workspace"]
    root = Path(__file__).resolve().parent.parent
    subprocess.run([*command, "--no-run"], cwd=root, check=True)
    variables = os.environ | {"TRIES_OF_EACH_DEFECT": str(TRIES_OF_EACH_DEFECT)}
    with loaded():
        ran = subprocess.run([*command, "--", "--ignored", "with_eight_workers"], cwd=root, env=variables, check=False)
    if ran.returncode != 0:
        raise SystemExit("the tries above missed their defects")
    say(f"every defect was caught {TRIES_OF_EACH_DEFECT} times of {TRIES_OF_EACH_DEFECT}")
