"""How time and memory grow with the rows. Each fit has a process of its own.

python benchmarks/growth.py
"""

import resource
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from speed_tables import noisy_labels, spoiled_clusters

import inlier

SIZES = 10_000, 100_000, 1_000_000
COLUMNS = 10
DASK_ROWS, DASK_CHUNK = 25_000_000, 250_000


def case(name, rows):
    if name == "LogisticRegression":
        return inlier.LogisticRegression(strict=True), noisy_labels(rows, 0)
    x, y = spoiled_clusters(
        rows, 0, cells=name == "NaiveBayes", classes=1 if name == "Gaussian" else 3, columns=COLUMNS
    )
    return getattr(inlier, name)(strict=True, outliers="cells" if name == "NaiveBayes" else "rows"), (x, y)


def seconds(work, *data):
    start = time.perf_counter()
    work(*data)
    return time.perf_counter() - start


def resident_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts in kilobytes.


def by_map(name, rows):
    """Memory is the most that the fit allocates beyond its table."""
    model, data = case(name, rows)
    best = min(seconds(model.fit, *data) for _ in range(2))
    tracemalloc.start()
    model.fit(*data)
    return f"{best:.2f} s, {tracemalloc.get_traced_memory()[1] / 1e6:,.0f} MB"


def by_nuts(name, rows):
    model, data = case(name, rows)
    taken = seconds(model.set_params(method="nuts", random_state=0).fit, *data)
    model.predict_proba(data[0])
    return f"{taken:.0f} s, {resident_gigabytes():.2f} GB resident. {model.idata_.attrs['verdict']}"


def by_dask():
    import dask.array as da

    rng, shape = da.random.default_rng(0), {"size": (DASK_ROWS, COLUMNS), "chunks": (DASK_CHUNK, COLUMNS)}
    x = rng.normal(**shape)
    x = da.where(rng.random((DASK_ROWS, 1), chunks=(DASK_CHUNK, 1)) < 0.1, 6 * x, x)
    taken = seconds((model := inlier.Gaussian(strict=True)).fit, x)
    return f"{x.nbytes / 1e9:.1f} GB table: {taken:.0f} s, {resident_gigabytes():.2f} GB resident, {model.rates_}"


def main():
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        print("| MAP | " + " | ".join(f"{rows:,} rows" for rows in SIZES) + " |\n|---|---|---|---|")
        for name in "LogisticRegression", "NaiveBayes", "QDA", "Gaussian":
            cells = [pool.submit(by_map, name, rows).result() for rows in SIZES]
            print(f"| `{name}` | " + " | ".join(cells) + " |", flush=True)
        print(
            "Logistic regression by NUTS on 100,000 rows:", pool.submit(by_nuts, "LogisticRegression", 100_000).result()
        )
        print("Gaussian on Dask,", pool.submit(by_dask).result())


if __name__ == "__main__":
    main()
