"""The time of a whole script in a new process, imports included, with empty compile caches and then with warm ones.

python benchmarks/first_use.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LABELS = "from speed_tables import *; x, y = noisy_labels(2000, 1); "
ROWS = "from speed_tables import *; x, y = spoiled_clusters(1000, 1, cells=False); "
BY_HAND = "import by_hand, pymc; pymc.sample(model=by_hand.{}(x, y, False), chains=4, progressbar=False)"
SCRIPTS = {
    "logistic by NUTS, inlier": LABELS
    + "import inlier; inlier.LogisticRegression(strict=True, method='nuts').fit(x, y)",
    "logistic by NUTS, by hand": LABELS + BY_HAND.format("logistic"),
    "QDA by NUTS, inlier": ROWS + "import inlier; inlier.QDA(strict=True, outliers='rows', method='nuts').fit(x, y)",
    "QDA by NUTS, by hand": ROWS + BY_HAND.format("qda"),
    "logistic by MAP, and a prediction": LABELS
    + "import inlier; inlier.LogisticRegression(strict=True).fit(x, y).predict(x)",
    "`inlier --help`": "import runpy, sys; sys.argv[1:] = ['--help']; runpy.run_module('inlier', run_name='__main__')",
}


def seconds(script, caches):
    environment = os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={caches}", "NUMBA_CACHE_DIR": caches}
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-c", script], cwd=Path(__file__).parent, env=environment, check=True, capture_output=True
    )
    return time.perf_counter() - start


def main():
    print("| script | seconds, empty caches | warm caches |\n|---|---|---|")
    for name, script in SCRIPTS.items():
        with tempfile.TemporaryDirectory() as caches:
            print(f"| {name} | {seconds(script, caches):.2f} | {seconds(script, caches):.2f} |", flush=True)


if __name__ == "__main__":
    main()
