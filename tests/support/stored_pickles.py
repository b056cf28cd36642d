"""Opening the pickles that releases wrote."""

import gzip
import pickle

import pytest


def unpickled(path):
    pytest.importorskip("pandas", minversion="3", reason="They hold frames that only pandas 3 can open.")
    return pickle.loads(gzip.decompress(path.read_bytes()))
