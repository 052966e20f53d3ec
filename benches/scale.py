"""How rollcheck's own cost grows with ten times the work."""

from pathlib import Path

from measure import Programs, Run, run, say, update


def more_scenarios(programs: Programs) -> None:
    few, many = (run(programs, update("many", copies=copies)).finish() for copies in (20, 200))
    say(f"200 scenarios take {many.own_cpu / few.own_cpu:.1f} times the CPU of 20, or {many.own_cpu:.1f} s")


def more_pods(programs: Programs) -> None:
    rounds = []
    for replicas in 500, 5000:
        ran = run(programs, update("large", replicas)).finish()
        history = next(Path("out").rglob("history.jsonl"))
        with history.open("rb") as lines:
            events = sum(1 for _ in lines) - 2
        checked = sorted((Run(programs, "check", "out").finish() for _ in range(5)), key=lambda one: one.seconds)[2]
        rounds.append((ran.own_cpu, events, checked.own_cpu))
        say(f"{replicas} pods: {ran.seconds:.0f} s, {ran.own_cpu:.1f} s of rollcheck's CPU, {ran.peak_mb:.0f} MB")
        say(f"  `check` judges its {events} events at {events / checked.seconds:,.0f} a second")
    running, growth, checking = (large / small for small, large in zip(*rounds))
    say(f"{growth:.1f} times the events take {running:.1f} times the CPU to run, and {checking:.1f} times to check")
