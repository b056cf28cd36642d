"""Builds the manual, the README and the case studies into one site. Its source folder is the project's root."""

import logging
import re
from pathlib import Path

import inlier

for library in "arviz", "pytensor.configparser":  # Or they report on their own imports.
    logging.getLogger(library).addFilter(lambda record: record.levelno > logging.INFO)

project, release = "inlier", inlier.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]

root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**", "case_studies/**"]
exclude_patterns = ["docs/templates", "**/.ipynb_checkpoints"]
templates_path = [str(Path(__file__).parent / "templates")]

myst_heading_anchors = 3
nb_execution_mode = "off"  # `make notebooks` runs them.
suppress_warnings = ["misc.highlighting_failure"]  # A notebook prints a Mermaid graph, which Pygments does not know.

default_role = "literal"  # As the docstrings use backticks.
autodoc_typehints = "none"
napoleon_google_docstring = False
napoleon_use_ivar = True

html_theme = "furo"
html_title = f"inlier {release}"
html_show_copyright = html_copy_source = False


def _show_stories_as_code(app, what, name, thing, options, lines):
    """A docstring tells its model's story in an indented block, whose lines would otherwise be run together."""
    prose, rule, sections = "\n".join(lines).partition("\n---")
    lines[:] = (re.sub(r"(?m)^(\S.*)\n\n(?=    \S)", r"\1\n\n.. code-block:: text\n\n", prose) + rule + sections).split(
        "\n"
    )


def _is_plumbing(app, what, name, thing, skip, options):
    """What scikit-learn and PyMC attach to a class for their own use."""
    return skip or name.endswith("_request") or name.startswith("rv_")


def setup(app):
    app.connect("autodoc-skip-member", _is_plumbing)
    app.connect("autodoc-process-docstring", _show_stories_as_code, priority=100)
