"""The command's messages name flags where the library's name arguments."""

import argparse
import ast
import re
from pathlib import Path

import pytest

from inlier.cli import fit
from inlier.cli.flag_wording import FlagSpelling
from inlier.cli.main import main
from inlier.models.wording import argument, model_name, phrase, setting, spelled


@pytest.fixture
def flags():
    commands = argparse.ArgumentParser().add_subparsers()
    fit.add_command(commands)
    return FlagSpelling(commands.choices["fit"])


@pytest.mark.parametrize(
    ("words", "python", "command"),
    [
        (lambda: setting(method="map"), "method='map'", "--method map"),
        (lambda: setting(outliers=("labels", "rows")), "outliers=('labels', 'rows')", "--outliers labels,rows"),
        (lambda: setting(outliers=None), "outliers=None", "--outliers none"),
        (lambda: setting(groups="ward name"), "groups='ward name'", "--groups 'ward name'"),
        (lambda: setting(strict=True), "strict=True", "--strict"),
        (lambda: setting(strict=False), "strict=False", "no --strict"),
        (lambda: setting(target_accept=0.95), "target_accept=0.95", "target_accept=0.95 (in Python)"),
        (lambda: setting(prior={"mean": 1}), "prior={'mean': 1}", "prior={'mean': 1} (in Python)"),
        (lambda: argument("random_state"), "random_state", "--seed"),
        (lambda: model_name("NaiveBayes"), "NaiveBayes", "naive-bayes"),
        (lambda: phrase("None", "left out"), "None", "left out"),
    ],
)
def test_each_spelling(flags, words, python, command):
    with spelled(flags):
        assert words() == command
    assert words() == python


def test_the_users_text_stays(tmp_path, capsys):
    (tmp_path / "max_norm=1.csv").write_text("a,b\n1,2\n3,4\n")
    assert main(["fit", "linear", str(tmp_path / "max_norm=1.csv"), "--target", "max_norm method='map'"]) == 1
    assert "max_norm method='map'" in capsys.readouterr().err


def test_no_engine_spells_a_setting_itself():
    literal = re.compile(r"\b(method|outliers|process|prior|family|link)=('|None|\(|$)")
    for path in (Path(__file__).parents[3] / "inference").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = [node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
        assert not [text for text in texts if isinstance(text, str) and literal.search(text)], path
