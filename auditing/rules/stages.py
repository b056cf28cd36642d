"""The order in which rules are learned: the plainest faults first, so that each stage learns from a cleaner table."""

from collections.abc import Callable

from inlier.auditing.core.rule import Rule
from inlier.auditing.core.table import Table
from inlier.auditing.rules.arithmetic_learning import learn_equations
from inlier.auditing.rules.dates import learn_day_orders, learn_parts, learn_sorted_dates, learn_spans
from inlier.auditing.rules.dependency_search import learn_dependencies
from inlier.auditing.rules.formats import learn_formats
from inlier.auditing.rules.order import learn_orders, learn_rising
from inlier.auditing.rules.readable import learn_readable
from inlier.auditing.rules.reports import learn_reports
from inlier.auditing.rules.serial_numbers import learn_serial_numbers
from inlier.auditing.rules.spelling import learn_spellings, learn_unit_spellings
from inlier.auditing.rules.stand_ins import learn_stand_ins
from inlier.auditing.rules.transforms import learn_transforms
from inlier.auditing.rules.unconfirmed import learn_tails
from inlier.auditing.rules.units import learn_units
from inlier.auditing.rules.usual_value import learn_usual_values

STAGES: tuple[Callable[[Table], list[Rule]], ...] = (
    learn_day_orders,
    learn_readable,
    learn_unit_spellings,
    learn_spans,
    learn_sorted_dates,
    learn_parts,
    learn_reports,
    learn_dependencies,
    learn_formats,
    learn_serial_numbers,
    learn_spellings,
    learn_units,
    learn_equations,
    learn_transforms,
    learn_usual_values,
    learn_stand_ins,
    learn_orders,
    learn_rising,
    learn_tails,
)
