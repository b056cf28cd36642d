import pytest


@pytest.fixture
def builds(monkeypatch):
    """Grows by one for each PyTensor function that is made."""
    from pytensor.compile.maker import FunctionMaker

    made, create = [], FunctionMaker.create
    monkeypatch.setattr(FunctionMaker, "create", lambda *args, **kwargs: made.append(1) or create(*args, **kwargs))
    return made
