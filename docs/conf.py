"""Builds the manual, the README and the case studies into one site. Its source folder is the project's root."""

import inlier

project, release = "inlier", inlier.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]

root_doc = "docs/index"
include_patterns = ["README.md", "docs/**", "case_studies/**"]
exclude_patterns = ["docs/templates", "**/.ipynb_checkpoints"]
templates_path = ["templates"]

myst_heading_anchors = 3
nb_execution_mode = "off"  # `make notebooks` runs them.
suppress_warnings = ["misc.highlighting_failure"]

default_role = "literal"  # As the docstrings use backticks.
autodoc_typehints = "none"
napoleon_google_docstring = False
napoleon_use_ivar = True

html_theme = "furo"
html_title = f"inlier {release}"
html_show_copyright = html_copy_source = False
