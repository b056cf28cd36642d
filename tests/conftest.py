import gc

import pytest


def pytest_collection_finish():
    """Rewriting graphs makes many objects, and each full collection would walk all that the libraries hold."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture
def builds(monkeypatch):
    """Grows by one for each PyTensor function that is made."""
    from pytensor.compile.maker import FunctionMaker

    made, create = [], FunctionMaker.create
    monkeypatch.setattr(FunctionMaker, "create", lambda *args, **kwargs: made.append(1) or create(*args, **kwargs))
    return made


@pytest.fixture
def general_pass(monkeypatch):
    """The kernels and the fused pass would go round a fault that is planted in the shared code."""
    monkeypatch.setattr("inlier.inference.kernels.story_kernel.kernel_of", lambda *args: None)
    monkeypatch.setattr("inlier.inference.zoo.posterior.logistic_coin_sums", lambda *args: None)
