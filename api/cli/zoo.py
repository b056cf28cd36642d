"""The models by their command names."""

from typing import Literal, NamedTuple


class Entry(NamedTuple):
    class_name: str
    target: Literal["class", "number"] | None
    columns: Literal["numbers", "mixed", "counts or text"]
    description: str


ZOO = {
    "gaussian": Entry("Gaussian", None, "numbers", "the mean and covariance of the good rows"),
    "mean-shift": Entry("MeanShift", None, "numbers", "clusters, as the modes of the one-inlier Gaussian"),
    "linear": Entry("LinearRegression", "number", "mixed", "linear regression"),
    "logistic": Entry("LogisticRegression", "class", "mixed", "logistic regression, two or more classes"),
    "lda": Entry("LDA", "class", "numbers", "Gaussian classes with one covariance"),
    "qda": Entry("QDA", "class", "numbers", "Gaussian classes with a covariance each"),
    "naive-bayes": Entry("NaiveBayes", "class", "mixed", "naive Bayes on numbers, categories and counts"),
    "bernoulli-nb": Entry("BernoulliNB", "class", "counts or text", "naive Bayes on 0/1 columns, or on text"),
    "multinomial-nb": Entry("MultinomialNB", "class", "counts or text", "naive Bayes on counts, or on text"),
}
