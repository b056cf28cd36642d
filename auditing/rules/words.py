"""The rule that a numeric column holds nothing but finite numbers."""

from scipy.special import betaln

from inlier.auditing.core.settings import SETTINGS


def log_ratio_of_words(words: int, cells: int) -> float:
    """That the words are slips, which are mostly few, over that the column admits them, in any share alike."""
    a, b = SETTINGS.word_share_prior
    numbers = cells - words
    return float(betaln(a + words, b + numbers) - betaln(a, b) - betaln(1 + words, 1 + numbers))
