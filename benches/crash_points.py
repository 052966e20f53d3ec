"""How many crash points a second `explore` tries on a Deployment of four replicas."""

from statistics import median

from measure import Programs, report, run, say, update


def tried_a_second(programs: Programs, pace: str, *flags: str) -> float:
    """From the end of the clean runs to the end of the command."""
    one = run(programs, update(pace, pace=pace), "--try", "crash", *flags, command="explore")
    start = one.until("Exploring")
    seconds = one.finish().seconds - start
    tried: int = report()["explored"]["tries"]["crash"]["tried"]
    return tried / seconds


def rate(programs: Programs) -> None:
    alone = tried_a_second(programs, "eager", "--jobs", "1", "--budget", "20s")
    say(f"eager kubelet, with a restart for each: {alone:.2f} a second")
    for pace, runs in ("eager", 5), ("patient", 1):
        rates = [tried_a_second(programs, pace) for _ in range(runs)]
        shared, each = median(rates), ", ".join(f"{one:.2f}" for one in rates)
        say(f"{pace} kubelet: {shared:.2f} a second, {shared / alone:.1f} times that (the median of {each})")
