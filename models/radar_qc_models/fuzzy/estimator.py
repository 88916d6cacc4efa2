"""The FCM-RBFNN as a scikit-learn classifier."""

from collections.abc import Iterator, Sequence
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_array, check_is_fitted, check_random_state, validate_data

from radar_qc_models.fuzzy.clustering import place_rules
from radar_qc_models.fuzzy.kernels import Floats
from radar_qc_models.fuzzy.learner import Learner
from radar_qc_models.fuzzy.network import Consequent, Network

# Samples are turned feature-major this many at a time, so that no copy of them all is made.
_CHUNK = 16_384
_DTYPES = [np.float64, np.float32]


class RBFNNClassifier(ClassifierMixin, BaseEstimator):
    """A radial basis function network with fuzzy c-means rules and polynomial consequents, fitted to targets of +-1.

    `fit`, or the first `partial_fit`, places the rules. Later calls of `partial_fit` move only the coefficients.

    Parameters
    ----------
    n_rules, fuzzifier : the number of fuzzy c-means clusters, and their overlap (above 1).
    consequent : "constant", "linear", "quadratic" or "modified_quadratic" (cross terms without squares).
    learning : "wlse" fits each rule alone, weighted by its membership; "lse" fits all rules as one regression.
    ridge : the penalty on each squared coefficient.
    forgetting : the factor by which each sample fades all those before it.
    premise_columns : the features that the clusters are placed on; by default all.
    structure : a network whose standardisation, rules and consequent type are taken, instead of placing new ones.
    random_state : seeds the clustering.

    Attributes
    ----------
    learners_ : a `Learner` for each class against the rest; with two classes, only the second's.

    Examples
    --------
    >>> corners, exclusive_or = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> RBFNNClassifier(n_rules=4).fit(corners, exclusive_or).predict([[0.1, 0.9], [0.9, 0.8]])
    array([1, 0])
    """

    def __init__(
        self,
        n_rules: int = 5,
        *,
        fuzzifier: float = 2.0,
        consequent: Consequent = "linear",
        learning: Literal["wlse", "lse"] = "wlse",
        ridge: float = 1e-3,
        forgetting: float = 1.0,
        premise_columns: Sequence[int] | None = None,
        structure: Network | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_rules = n_rules
        self.fuzzifier = fuzzifier
        self.consequent = consequent
        self.learning = learning
        self.ridge = ridge
        self.forgetting = forgetting
        self.premise_columns = premise_columns
        self.structure = structure
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Place the rules and fit their coefficients afresh."""
        return self._learn(X, y, None, sample_weight, afresh=True)

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn more samples recursively. The first call needs `classes` unless its `y` holds them all."""
        return self._learn(X, y, classes, sample_weight, afresh=not hasattr(self, "learners_"))

    def decision_function(self, X: ArrayLike) -> Floats:
        """The network's output for each class; with two classes, one value that is positive for the second."""
        check_is_fitted(self, "learners_")
        samples = validate_data(self, X, dtype=_DTYPES, reset=False)
        outputs = np.empty((len(samples), len(self.learners_)), samples.dtype)
        for rows, chunk in _chunks(samples):
            for column, learner in enumerate(self.learners_):
                outputs[rows, column] = learner.network.predict(chunk)
        return outputs[:, 0] if len(self.learners_) == 1 else outputs

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the highest output."""
        outputs = self.decision_function(X)
        return self.classes_[(outputs > 0).astype(np.intp) if outputs.ndim == 1 else outputs.argmax(axis=1)]

    def _learn(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None, sample_weight: ArrayLike | None, afresh: bool
    ) -> Self:
        if self.learning not in ("wlse", "lse"):
            raise ValueError(f"learning must be wlse or lse, not {self.learning!r}")
        if not 0 < self.forgetting <= 1:
            raise ValueError(f"forgetting must be above 0 and at most 1, not {self.forgetting}")
        samples, labels = validate_data(self, X, y, dtype=_DTYPES, reset=afresh)
        weights = _checked_weights(sample_weight, len(samples))
        known = self._checked_classes(labels, classes, afresh)
        positives = known[1:] if len(known) == 2 else known
        learners = [self._start(samples, weights)] * len(positives) if afresh else self.learners_
        for rows, chunk in _chunks(samples):
            count = chunk.shape[1]
            faded = self.forgetting ** np.arange(count - 1.0, -1, -1) * (1 if weights is None else weights[rows])
            learners = [
                learner.update(chunk, np.where(labels[rows] == positive, 1.0, -1.0), faded, self.forgetting**count)
                for learner, positive in zip(learners, positives, strict=True)
            ]
        self.classes_: np.ndarray = known
        self.learners_: list[Learner] = learners
        return self

    def _checked_classes(self, labels: np.ndarray, classes: ArrayLike | None, afresh: bool) -> np.ndarray:
        present = unique_labels(np.unique(labels))  # refuses continuous labels, and would copy them all several times
        named = present if classes is None else unique_labels(classes)
        known = named if afresh else self.classes_
        if classes is not None and not np.array_equal(named, known):
            raise ValueError(f"classes={named} differs from the first call's, {known}")
        if len(known) < 2:
            raise ValueError("there is only one class; partial_fit takes the others as `classes`")
        if not np.isin(present, known).all():
            raise ValueError(f"the labels {present} are not all among the classes {known}")
        return known

    def _start(self, samples: Floats, weights: Floats | None) -> Learner:
        network = self.structure or place_rules(
            samples.T,
            self.n_rules,
            columns=self.premise_columns,
            fuzzifier=self.fuzzifier,
            consequent=self.consequent,
            weights=weights,
            seed=check_random_state(self.random_state).randint(2**31 - 1),
        )
        return Learner.start(network, self.ridge, joint=self.learning == "lse")


def _checked_weights(sample_weight: ArrayLike | None, count: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = check_array(sample_weight, ensure_2d=False, ensure_non_negative=True, input_name="sample_weight")
    if weights.shape != (count,):
        raise ValueError(f"{count} samples came with sample_weight of shape {weights.shape}")
    return weights


def _chunks(samples: Floats) -> Iterator[tuple[slice, Floats]]:
    for start in range(0, len(samples), _CHUNK):
        rows = slice(start, start + _CHUNK)
        yield rows, np.ascontiguousarray(samples[rows].T)
