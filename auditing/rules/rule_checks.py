"""Learn the table's rules and blame their exceptions, the plainest faults first, so that each is blamed once."""

from collections.abc import Callable

import numpy as np

from inlier.auditing.core.records import Field, Records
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


def series_of(records: Records) -> Series | None:
    group, time = records.group, records.time
    if not (group or time):
        return None
    return Series.of(group.codes if group else None, time.x if time else None, len(records.learned))


def check_rules(records: Records, distinct: Array, step: Callable[[str], None]) -> None:
    """`distinct` marks the rows that repeat no earlier one."""
    step("learning the rules")
    check_dates(records)
    check_parts(records)
    codes, determinants = shuffled_codes(records, distinct), _determinants(records)
    reported = check_reports(records, codes)
    found = find_dependencies(records, codes, determinants, distinct)
    found = [one for one in found if not {one.determinant, one.dependent}.intersection(reported)]
    check_dependencies(records, [one for one in found if one.dependent not in records.derived])
    check_formats(records)
    check_units(records)
    check_usual_values(records)
    check_arithmetic(records)
    find_transforms(records)
    check_order(records)
    if records.time and (series := series_of(records)):
        check_rising(records, series)
    if not (records.group or records.time or reported):
        suggest_grouping(records, determinants)


def _determinants(records: Records) -> list[Field]:
    """A measure names nothing, but whole numbers may, whatever they look like."""
    others = records.of_kind("category", "code", "identifier", "text", "date", "count", "levels")
    return [column for column in records.fields if column in others or column is records.group if np.ptp(column.codes)]
