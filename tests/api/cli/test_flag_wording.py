"""The command's messages name flags where the library's name arguments."""

import argparse
from pathlib import Path

import pytest

from inlier.cli import fit
from inlier.cli.flag_wording import in_flags


@pytest.fixture
def arguments():
    commands = argparse.ArgumentParser().add_subparsers()
    fit.add_command(commands)
    return argparse.Namespace(parser=commands.choices["fit"], table="my max_norm.csv", out=Path("label_noise=1"))


REWORDED = {
    "Use method='map' or prior='weak'.": "Use --method map or --prior weak.",
    "Here, set max_norm.": "Here, set --max-norm.",
    "compare outliers=('labels', 'rows').": "compare --outliers labels,rows.",
    "with outliers='cells' or None.": "with --outliers cells or none.",
    "compare outliers=None, or rate=None.": "compare --outliers none, or no --rate.",
    "Try rate={'labels': 0.1}.": "Try --rate labels=0.1.",
    "With alpha=0 the posterior is improper.": "With --alpha 0 the posterior is improper.",
    "rate must be None here: there is no rate to fix.": "--rate must be left out here: there is no rate to fix.",
    "draws and chains must be at least 1.": "--draws and --chains must be at least 1.",
    "random_state must be 0 or more.": "--seed must be 0 or more.",
    "Gaussian does not offer it; use NaiveBayes.": "gaussian does not offer it; use naive-bayes.",
    "the cells' coins need method='map'": "the cells' coins need --method map",
    "Try target_accept=0.95 or higher.": "Try target_accept=0.95 (in Python) or higher.",
    "Use build(..., explicit=True).": "Use build(..., explicit=True) (in Python).",
    "Use prior={'mean': 1}.": "Use prior={'mean': 1} (in Python).",
}


@pytest.mark.parametrize(("message", "expected"), REWORDED.items())
def test_arguments_become_flags(arguments, message, expected):
    assert in_flags(message, arguments) == expected


@pytest.mark.parametrize(
    "message",
    [
        "Column 'max_norm', row 3, holds \"method='map'\".",
        "Class 'Al's max_norm' is given to 3 rows.",
        "the chains disagree about mean[mass [kg] max_norm, rate=1] (R-hat 1.2).",
        "my max_norm.csv is not a folder, nor is label_noise=1/fit.nc",
        "The rate has risen, and a Gaussian has 5 draws. None is judged.",
        "--kind COL=KIND or --rate labels=0.1",
    ],
)
def test_the_users_text_and_plain_words_stay(arguments, message):
    assert in_flags(message, arguments) == message


def test_a_new_flag_is_covered(arguments):
    arguments.parser.add_argument("--picky", action="store_true")
    arguments.parser.add_argument("--shuffle", action=argparse.BooleanOptionalAction)
    arguments.parser.add_argument("--warm-up", dest="n_tune", type=int)
    message = "picky=True, picky=False, shuffle=False, n_tune=5"
    assert in_flags(message, arguments) == "--picky, no --picky, --no-shuffle, --warm-up 5"
