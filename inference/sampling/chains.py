"""Run Markov chains side by side, with a progress bar each, and stop them all at Ctrl-C."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from inlier.inference.progress import progress_bars


@dataclass
class Link:
    """A chain's line to the main thread, which alone gets Ctrl-C. Chains in other processes are killed instead."""

    report: Callable[[int], None] | None = None
    """Takes the number of draws so far. None if nobody would see it."""
    stopped: bool = False

    def stop_if_asked(self) -> None:
        if self.stopped:
            raise KeyboardInterrupt


def side_by_side[Chain](
    chains: list[Callable[[Link], Chain]], length: int, n_jobs: int | None, in_threads: bool, progress: bool
) -> list[Chain]:
    """`in_threads` suits chains that let go of the interpreter's lock. A backend that the user chose comes first."""
    prefer = "threads" if in_threads else None
    in_this_process = effective_n_jobs(n_jobs) == 1 or getattr(get_active_backend(prefer)[0], "uses_threads", False)
    with progress_bars(progress) as bars:
        tasks = [bars.add_task(f"Chain {number + 1}", total=length) for number in range(len(chains))]

        def report(number: int, done: int) -> None:
            bars.update(tasks[number], completed=done)

        shown = in_this_process and not bars.disable
        links, results = [Link(partial(report, number) if shown else None) for number in range(len(chains))], []
        jobs = (delayed(chain)(link) for chain, link in zip(chains, links, strict=True))
        try:
            for number, result in enumerate(Parallel(n_jobs=n_jobs, prefer=prefer, return_as="generator")(jobs)):
                report(number, length)
                results.append(result)
        finally:
            for link in links:
                link.stopped = True
    return results
