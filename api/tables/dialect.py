"""How the text of a formula becomes a reader of rows and a design."""

import pandas as pd

from inlier.models.regression.design import FormulaDesign
from inlier.models.regression.formula import Formula
from inlier.tables.formula_rows import FormulaReader


class Dialect:
    """As R reads it. A fit stores its dialect's name, since its draws belong to the columns that the dialect made."""

    name = "R"
    reader = FormulaReader

    def parse(self, text: str) -> Formula:
        return Formula.parse(text)

    def design(self, text: str, reader: FormulaReader, usable: pd.DataFrame, fitted: pd.DataFrame) -> FormulaDesign:
        """From the predictors of the rows with no missing value, and of those among them that are fitted."""
        return FormulaDesign.of(reader.formula, usable, has_thresholds=reader.likelihood.name == "cumulative")
