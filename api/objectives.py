"""The objectives of Minka's note, as functions of a table of log-likelihoods. See docs/taylor.md."""

from inlier.models.objectives import log_coin_flip, log_expansion, log_product, log_sum

__all__ = ["log_coin_flip", "log_expansion", "log_product", "log_sum"]
