"""The adapter rests on a private interface. If a test here fails after an upgrade, nutpie has changed it."""

import dataclasses

import numpy as np
import nutpie
import pytest
from nutpie import compile_pymc

from inlier.inference.kernels import nutpie_adapter
from inlier.inference.kernels.priors import declare
from inlier.inference.kernels.tape import Program
from inlier.models.priors import Normal


def test_nutpie_still_calls_c_functions_of_these_signatures():
    no_data = np.zeros((), [])
    theirs = (
        compile_pymc._make_c_logp_func(1, None, no_data, [], {})[1],
        compile_pymc._make_c_expand_func(1, 1, None, no_data, [], {})[1],
    )
    for own, signature in zip((nutpie_adapter.LOG_DENSITY, nutpie_adapter.EXPAND), theirs, strict=True):
        assert (own.return_type, own.args[:-1]) == (signature.return_type, signature.args[:-1])
        assert str(signature.args[-1]) == "void*"


def test_nutpies_model_still_has_these_fields():
    assert {field.name for field in dataclasses.fields(compile_pymc.CompiledPyMCModel)} == {
        *("dims", "compiled_logp_func", "compiled_expand_func", "initial_point_func", "shared_data", "shared_var_keys"),
        *("user_data", "n_expanded", "shape_info", "logp_func", "expand_func", "_n_dim", "_shapes", "_coords"),
        *("_transform_adapt_args", "reparameterized_names"),
    }


@pytest.mark.parametrize("rotated", [False, True])
def test_nutpie_gets_the_density_and_gradient_in_the_chains_coordinates(rotated):
    rng, program, sd = np.random.default_rng(0), Program(6), np.arange(1.0, 7)
    declare(program, Normal(("term",), (6,), 0.0, sd, 1.0), 0)
    origin, root = rng.normal(size=6), rng.normal(size=(6, 6)) if rotated else np.eye(6)
    model = nutpie_adapter.nutpie_model(program, origin, root if rotated else None)
    trace = nutpie.sample(model, draws=20, tune=20, chains=1, seed=1, progress_bar=False, store_gradient=True)
    standard = (origin + trace["posterior"]["z"].values[0] @ root.T) / sd
    assert standard.std(0).all()
    np.testing.assert_allclose(trace["sample_stats"]["logp"][0], -0.5 * (standard**2).sum(1))
    np.testing.assert_allclose(trace["sample_stats"]["gradient"][0], -(standard / sd) @ root)
