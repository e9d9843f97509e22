"""How the benchmarks are timed and printed."""

import gc
import time


def seconds(job, repeats=5):
    """The best wall time of a few runs, with the garbage collector on, as users have it."""
    return turns(job, repeats=repeats)[0]


def turns(*jobs, repeats=9):
    """The same for several jobs. They take turns, so that a busy machine slows all alike."""
    times = []
    for job in jobs * repeats:
        gc.collect()
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return [min(times[at :: len(jobs)]) for at in range(len(jobs))]


def each_row(function, data):
    rows = list(data)

    def job():
        for row in rows:
            function(row)

    return job


def table(header, lines):
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for line in lines:
        print("| " + " | ".join(map(_cell, line)) + " |", flush=True)


def _cell(value):
    return value if isinstance(value, str) else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
