"""The numbers that decide what an audit flags, or what it costs, each with its reason.

They are not options: an audit has nothing to tune. A number that only one algorithm needs, such as its count of
steps, stays beside it.
"""

from dataclasses import dataclass


@dataclass(slots=True)
class AuditSettings:
    # Thresholds on the probabilities.
    flagged_above: float = 0.5
    """More likely wrong than right."""
    repaired_above: float = 0.25
    """A number is replaced before labels are predicted. Replacing a good one loses little, so the bar is lower."""
    doubtful_above: float = 0.2
    """Below this a probability is mostly the prior's, so it is neither drawn nor counted in an interval's lower end."""
    most_flagged_share: float = 0.3
    """With more of a column at odds with the model, there is no telling which part is the wrong one."""

    # A batch against its reference.
    changed_column_prior: float = 0.02
    """That a given column was emptied, or changed its units or its meaning, between two deliveries."""
    new_category_prior: float = 0.1
    """That a category was brought into a given column. Lists of choices change more often than units."""
    unseen_categories: float = 0.003
    """Expected in a column that has no rare category at all. Such a list is nearly always complete."""

    # Cost.
    number_rows: int = 6_000
    """Rows that the models of numbers learn from. More would cost time and barely move a covariance."""
    zoo_rows: int = 6_000
    """Rows that the zoo's classifiers learn from. They have few parameters, and are fitted once a fold."""
    kernel_rows: int = 2_000
    """Rows that the kernel model learns from. Its cost is their cube."""
    most_levels: int = 60
    """A column with more categories is not predicted: every node of a forest keeps a value for each."""

    # Rules.
    least_beyond_a_gap: int = 6
    """A gap sets a value apart if the same width beyond it holds this many. Chance does that once in 2⁶."""
    most_stand_in_zeros: float = 0.12
    """More zeros at the foot of a column are more often true, as the amounts of those who have none."""
    true_code_mass: float = 0.001
    """The share of good columns in which a value such as 999 is true and lies apart. Next to none."""
    true_few_zeros: float = 0.005
    """The share in which a few true zeros lie apart, with no category to explain them. Rare, but 0 is a real amount."""
    true_many_zeros: float = 0.25
    """The share in which many do. That is common, so by themselves they are not suspect."""
    least_copied: float = 0.3
    """Two columns that are equal in fewer rows may be so by chance."""
    most_copied: float = 0.95
    """Where they are equal in more, equality is a rule, and its exceptions are errors."""
    times_commoner: int = 5
    """A spelling must be this much commoner than another to be the one that was meant."""
    slips_if_misspelt: tuple[float, float, float] = (0.4, 0.45, 0.15)
    """How often a misspelling is 0, 1 and 2 slips from its word, case and spacing aside. Most have one fault."""
    slips_if_distinct: tuple[float, float, float] = (0.0002, 0.012, 0.008)
    """How often a category of its own is that near a commoner one. Words do rhyme, but case seldom tells them apart."""
    crowding: float = 20.0
    """Where most of many categories are rare, such as towns, they look alike this many times as often."""
    slip_repeats: float = 0.25
    """How often one misspelling recurs on average, in however few cells: most are made once."""
    slip_repeats_a_cell: float = 0.003
    """And for each cell of its word, so that one in over about 2% of them is taken for a category."""
    good_fit: float = 0.9
    """A lone row fits another class well above this probability. Some class always wins, so less says nothing."""
    slips_that_fit: float = 0.25
    """The share of slips that fit better than a rare class's rows do. It is small, as those may fit well too."""

    least_likeness: float = 0.5
    """A value is a typo of its group's if at least this share of the letters is the same."""
    most_typos: float = 0.2
    """Where more cells look like typos, the column's values are alike by design, as serial numbers are."""
    least_format_share: float = 0.05
    """A format that this share of the distinct codes has is one of the column's own."""
    most_repeated_share: tuple[float, float] = (0.05, 0.5)
    """In a table without names or IDs, and with. More repeated rows are how it is made, as with one row a person."""

    # The coins of the rules.
    log_odds_against_a_rule: float = 7.0
    """Of any pattern in a table, shared out among all that were tried. So a random table shows one once in 1,000."""
    rule_prior: float = 0.5
    """That a pattern which is there is a rule, and not a tendency."""
    entity_rule_prior: float = 0.9
    """The same for what is constant within a patient, a firm or the like: such things do have fixed attributes."""
    groups_that_follow: float = 0.99
    """Even a rule has true exceptions, such as the code for "other"."""
    log_odds_of_the_result: float = 1.5
    """That a total is the wrong cell, and not a given one of its terms. Where nothing tells, it is the one to mend."""
    odd_format_prior: float = 0.85
    """That a code of an odd format is a slip. Even a strict system has a few special codes."""
    stray_date_prior: float = 0.08
    """That a date beyond a gap is wrong. It is flagged from about two spans away, and nearer if a slip explains it."""
    copies_prior: float = 0.3
    """That a table has rows that were entered twice."""
    units_prior: float = 0.1
    """That a column which falls into two groups has two units. Most have two kinds of thing."""
    stand_in_prior: float = 0.1
    """That a column writes a number for "unknown". Most leave the cell blank."""
    convention_prior: float = 0.5
    """The same for 0, where another column of the table does so. It is then as likely as not."""
    misspelling_prior: float = 0.05
    """That a rare category is a misspelling, before its letters are read. Most are merely rare."""
    numbers_only_prior: float = 0.95
    """Few numeric columns admit words, such as "trace", as good values."""
    word_share_prior: tuple[float, float] = (0.5, 4.0)
    """Beta, of the share of words where they are slips: mostly tiny, but one habit can fill much of a column."""
    lone_slip_priors: tuple[float, float] = (2 / 3, 4 / 7)
    """That a lone label is a slip, among few lone classes and among many. The second leaves a poor fit at even odds."""
    few_lone_classes: int = 3
    """More suggest a long tail of real classes."""

    # Predictors of numbers and rows.
    spike_share: float = 0.08
    """A value that holds this share of a column can distort a smooth density, so it may be a spike."""
    spike_over_neighbours: float = 3.0
    """It is one if it is this much commoner than the values beside it, which the mode of a count is not."""
    least_smooth_share: float = 0.4
    """A column with more spikes and gaps than this leaves has too little to relate to the others."""
    row_dof: float = 8.0
    """Rows are Student-t, so that one which is unusual all over does not have each of its cells flagged."""
    hidden_beyond: float = 3.2
    """In sds. It is liberal, since a hidden cell still gets its own coin, while a visible bad one spoils its row."""
    component_counts: tuple[int, ...] = (1, 3, 3, 8, 8)
    """The mixtures that are averaged. Each size of several has two random starts, to even out their luck."""
    least_rows_a_component: int = 20
    """With fewer, a component would fit the errors themselves."""
    bulk_share: float = 0.75
    """Distances are measured from this share of the rows, so a quarter of them can be junk without moving it."""
    population_share: float = 0.97
    """More remote rows than this leaves are a part of the population, and set the scale."""

    # The coins of numbers.
    number_error_rate: float = 0.002
    """The prior. It is low, so that a table must show errors before a doubtful cell is flagged."""
    table_prior_cells: int = 300
    """That prior's weight: enough that one odd cell in a small table does not raise the rate for the rest."""
    column_prior_cells: int = 500
    """The weight of the table's rate in a column's, so that a badly modelled column cannot run away."""
    tails_cut_beyond: float = 4.0
    """In sds of the column. A Student-t on a log scale would otherwise excuse any value."""
    swap_fits_within: float = 3.0
    """In sds. Two odd cells were swapped if each would be this near its prediction in the other's place."""
    log_ratio_of_a_swap: float = 10.0
    """Against a junk row, whose cells would hardly fit each other's places."""

    pattern_prior: float = 0.02
    """That a doubted cell belongs to a pattern which the model lacks. Its column's other cells soon outweigh this."""
    pattern_prior_cells: int = 10
    """That prior's weight."""
    small_count: int = 3
    """A count with at most this median is too coarse for a warp to draw its tail in."""

    # The coins of categories.
    category_error_rate: float = 0.0005
    """The prior outside any rule. The data cannot tell this rate, so it is fixed, and only ranks the cells."""
    sure_category: float = 0.85
    """Rows in which the forest is less sure follow no rule. A rule's own errors keep the forest short of 1."""
    exception_rate: float = 0.015
    """The prior mean of a rule's exceptions: a percent or two, as in typed data. A tendency has any rate."""
    least_examples: int = 5
    """A forest cannot learn where a rarer category belongs."""

    # The coins of rows.
    junk_rate: float = 0.005
    """The prior, for scrambled and for remote rows alike: one or two in a table of a few hundred."""
    junk_prior_rows: int = 200
    """That prior's weight. Where columns are unrelated the data say nothing of scrambling, and it must hold."""
    most_junk: float = 0.1
    """A higher learned rate would mean that the model does not suit the table."""
    most_remote_rows: int = 10
    """Expected beforehand, however long the table, since a long one has long tails of good rows."""
    least_columns_for_junk: int = 3
    """With fewer, a junk row has the likelihood of a bad cell, and only the prior tells them apart."""
    bad_cells_a_junk_row: float = 9.0
    """That prior. Slips in one cell are much the commoner, and the more useful finding."""


SETTINGS = AuditSettings()
