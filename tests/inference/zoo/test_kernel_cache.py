"""The kernels are cached on disk where that is possible, and work where it is not."""

from inlier.inference.zoo.kernels.parts import compiled


def double(x):
    return 2 * x


def test_a_kernel_is_cached_if_a_folder_can_be_written(monkeypatch, tmp_path):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    assert compiled(double).stats.cache_path.startswith(str(tmp_path))


def test_a_kernel_runs_if_no_folder_can_be_written(monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied")

    # File modes would not stop a test that runs as root.
    with monkeypatch.context() as patch:
        patch.setattr("tempfile.TemporaryFile", refuse)
        kernel = compiled(double)
    assert kernel(2.0) == 4.0
    assert kernel.stats.cache_path is None
