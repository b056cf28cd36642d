"""Learn the table's rules and blame their exceptions, the plainest faults first, so that each is blamed once."""

from collections.abc import Callable

import numpy as np

from inlier.auditing.core.ledger import Field, Ledger
from inlier.auditing.predictors.series import Series
from inlier.auditing.rules.arithmetic import check_arithmetic
from inlier.auditing.rules.dates import check_dates, check_parts
from inlier.auditing.rules.dependencies import check_dependencies
from inlier.auditing.rules.dependency_search import find_dependencies, shuffled_codes
from inlier.auditing.rules.formats import check_formats
from inlier.auditing.rules.grouping import suggest_grouping
from inlier.auditing.rules.order import check_order, check_rising
from inlier.auditing.rules.reports import check_reports
from inlier.auditing.rules.transforms import find_transforms
from inlier.auditing.rules.units import check_units
from inlier.auditing.rules.usual_value import check_usual_values
from inlier.models.aliases import Array


def check_rules(ledger: Ledger, distinct: Array, step: Callable[[str], None]) -> None:
    """`distinct` marks the rows that repeat no earlier one."""
    step("learning the rules")
    check_dates(ledger)
    check_parts(ledger)
    codes, determinants = shuffled_codes(ledger, distinct), _determinants(ledger)
    reported = check_reports(ledger, codes)
    found = find_dependencies(ledger, codes, determinants, distinct)
    found = [one for one in found if not {one.determinant, one.dependent}.intersection(reported)]
    check_dependencies(ledger, [one for one in found if one.dependent not in ledger.derived])
    check_formats(ledger)
    check_units(ledger)
    check_usual_values(ledger)
    check_arithmetic(ledger)
    find_transforms(ledger)
    check_order(ledger)
    if ledger.time and (series := Series.of(ledger)):
        check_rising(ledger, series)
    if not (ledger.group or ledger.time or reported):
        suggest_grouping(ledger, determinants)


def _determinants(ledger: Ledger) -> list[Field]:
    """A measure names nothing, but whole numbers may, whatever they look like."""
    others = ledger.of_kind("category", "code", "identifier", "text", "date", "count", "levels")
    return [column for column in ledger.fields if column in others or column is ledger.group if np.ptp(column.codes)]
