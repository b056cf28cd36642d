"""PyMC models for data that are partly wrong.

The public names are those of `__init__.pyi`. Each is imported on first use, so that a MAP fit never pays for PyMC and
the command line starts at once.
"""

from importlib.metadata import version

import lazy_loader

from inlier.migrations import moved_names

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = version("pymc-inlier")

moved_names.install()
