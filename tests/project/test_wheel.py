"""The wheel, installed outside the checkout, is the whole package."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from places import ROOT

INSTALLS_AS = {"api": "inlier"} | {folder: f"inlier/{folder}" for folder in ("auditing", "inference", "models")}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    # Built from a copy, since setuptools would pack whatever an earlier build left in the checkout.
    source, wheels, target = map(tmp_path_factory.mktemp, ["source", "wheels", "installed"])
    for folder in INSTALLS_AS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ["pyproject.toml", "README.md", "LICENSE"]:
        shutil.copy(ROOT / file, source)

    def pip(command, *arguments):
        offline = ["--quiet", "--no-deps", "--no-index", "--no-cache-dir"]
        subprocess.run([sys.executable, "-m", "pip", command, *offline, *arguments], check=True)

    pip("wheel", "--no-build-isolation", "--wheel-dir", wheels, source)
    pip("install", "--target", target, *wheels.glob("*.whl"))
    return target


@pytest.mark.slow
def test_wheel_holds_every_module_and_nothing_else(installed):
    on_disk = {
        Path(package, file.relative_to(ROOT / folder))
        for folder, package in INSTALLS_AS.items()
        for file in (ROOT / folder).rglob("*.py")
    }
    assert {file.relative_to(installed) for file in installed.rglob("*.py")} == on_disk
    assert (installed / "inlier" / "py.typed").exists() and (installed / "inlier" / "__init__.pyi").exists()


@pytest.mark.slow
def test_command_runs_from_the_wheel(installed, tmp_path):
    # Without `site` (-S), the editable install cannot supply a module that the wheel lacks.
    search_path = os.pathsep.join([str(installed), sysconfig.get_path("purelib"), sysconfig.get_path("platlib")])
    stars = shutil.copy(ROOT / "case_studies" / "data" / "stars.csv", tmp_path)
    result = subprocess.run(
        [sys.executable, "-S", installed / "bin" / "inlier", "fit", "gaussian", stars, "--out", "kept"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": search_path},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert "47 rows" in result.stdout
    assert (tmp_path / "kept" / "picture.png").exists()
