"""Where the checkout and its fixtures are."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
DATA = ROOT / "case_studies" / "data"
SAVED = ROOT / "tests" / "saved"
