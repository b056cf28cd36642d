"""The wait for the README's first two answers, each in a new process with warm caches, beside importing PyMC.

The figures are the median processor seconds of five rounds, after one that fills the caches.
"""

import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parent.parent
ROUNDS = 5


def programs() -> dict[str, str]:
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / "README.md").read_text(), re.DOTALL | re.MULTILINE)
    own, formula = (next(block for block in blocks if call in block) for call in (".tolerant(", ".Regression("))
    return {"import pymc": "import pymc", "own model": own, "formula": "import pandas as pd, inlier\n" + formula}


def seconds(program: str, environment: dict[str, str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, env=environment, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as bytecode:  # An installed package has its bytecode, and a checkout may not.
        environment = {"PYTHONPYCACHEPREFIX": bytecode} | dict(os.environ) | {"PYTHONDONTWRITEBYTECODE": ""}
        environment |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        rounds = [{name: seconds(code, environment) for name, code in programs().items()} for _ in range(1 + ROUNDS)]
    medians = pd.DataFrame(rounds[1:]).median()
    print(pd.DataFrame({"seconds": medians, "over import pymc": medians / medians["import pymc"]}).round(2))
