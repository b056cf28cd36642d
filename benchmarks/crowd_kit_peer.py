"""crowd-kit's Dawid-Skene on a CSV of votes, in its own environment. It prints its seconds and writes its table."""

import sys
import time

import pandas as pd
from crowdkit.aggregation import DawidSkene

votes = pd.read_csv(sys.argv[1]).rename(columns={"item": "task"})
start = time.process_time()
proba = DawidSkene(n_iter=100).fit_predict_proba(votes)
print(time.process_time() - start)
proba.to_csv(sys.argv[2])
