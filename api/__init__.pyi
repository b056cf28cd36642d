from . import objectives as objectives
from .auditing.result import Audit as Audit
from .auditing.running import audit as audit
from .auditing.running import audit_labels as audit_labels
from .checking import Check as Check
from .checking import check_sbc as check_sbc
from .checking import check_taylor as check_taylor
from .estimators.discriminant import LDA as LDA
from .estimators.discriminant import QDA as QDA
from .estimators.gaussian import Gaussian as Gaussian
from .estimators.linear import LinearRegression as LinearRegression
from .estimators.logistic import LogisticRegression as LogisticRegression
from .estimators.mean_shift import MeanShift as MeanShift
from .estimators.naive_bayes import NaiveBayes as NaiveBayes
from .estimators.text import BernoulliNB as BernoulliNB
from .estimators.text import MultinomialNB as MultinomialNB
from .fitting import fit as fit
from .loading import load as load
from .models.distributions.contaminated import CoinFlip as CoinFlip
from .models.distributions.contaminated import OneInlier as OneInlier
from .own_models import outlier_proba as outlier_proba
from .own_models import tolerant as tolerant
from .plots.cells import plot_cells as plot_cells
from .plots.confusion import plot_confusion as plot_confusion
from .plots.outliers import plot_outliers as plot_outliers
from .plots.rate import plot_rate as plot_rate

__version__: str
