"""DDC's cell scores, from RobPy. It pins an old scikit-learn, so `audit_cells.py` runs this in another environment."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from robpy.outliers import DDC

for path in Path(sys.argv[1]).glob("*.csv"):
    np.save(path.with_suffix(".npy"), np.abs(DDC().fit(pd.read_csv(path)).standardized_residuals_))
