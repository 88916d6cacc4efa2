"""The paper's comparison of WLSE with global LSE: five folds, 2 to 10 linear rules, fuzzifier 2.

It is repeated at fuzzifier 1.25, because at 2 many centres merge on these tables.
"""

import numpy as np
from labelled import DATA
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from radar_qc_models.fuzzy import RBFNNClassifier

TABLES = {"WDBC": "wdbc/wdbc.csv", "PIMA": "pima/pima.csv", "Heart": "heart/statlog_heart.csv"}
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def load(name):
    table = np.loadtxt(DATA / "stations" / TABLES[name], delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1]


def accuracy(model, X, y):
    scores = cross_validate(model, X, y, cv=FOLDS, return_train_score=True)
    return f"{100 * scores['train_score'].mean():.1f} / {100 * scores['test_score'].mean():.1f}"


def distinct_centres(model):
    """How many centres lie more than 0.1 standard deviations from every earlier one."""
    centres = model.learners_[0].network.premise.centres
    close = np.linalg.norm(centres[:, None] - centres, axis=2) <= 0.1
    return np.sum(~np.tril(close, -1).any(axis=1))


def compare(name, fuzzifier):
    X, y = load(name)
    print(f"\n{name}, fuzzifier {fuzzifier}: % right in training / test")
    print(f"rules  {'WLSE':>12}  {'LSE':>12}  distinct centres")
    for rules in range(2, 11):
        wlse, lse = (RBFNNClassifier(rules, fuzzifier=fuzzifier, learning=way) for way in ("wlse", "lse"))
        print(f"{rules:5}  {accuracy(wlse, X, y):>12}  {accuracy(lse, X, y):>12}  {distinct_centres(wlse.fit(X, y))}")
    print("logistic regression:", accuracy(make_pipeline(StandardScaler(), LogisticRegression()), X, y))


def recursive_wdbc(learning):
    """The paper's section 6.3: 248 coefficients (8 rules), from 150 samples at once and then one at a time."""
    X, y = load("WDBC")
    scores, gaps = [], []
    for train, test in FOLDS.split(X, y):
        train = np.random.default_rng(0).permutation(train)
        model = RBFNNClassifier(8, learning=learning).partial_fit(X[train[:150]], y[train[:150]])
        for row in train[150:]:
            model.partial_fit(X[[row]], y[[row]])
        network = model.learners_[0].network
        batch = clone(model).set_params(structure=network).fit(X[train], y[train])
        gaps.append(abs(network.coefficients - batch.learners_[0].network.coefficients).max())
        scores.append([100 * model.score(X[rows], y[rows]) for rows in (train, test)])
    training, test = np.mean(scores, axis=0)
    print(f"WDBC, recursive {learning.upper()}: {training:.1f} / {test:.1f}; {max(gaps):.0e} from the batch fit")


if __name__ == "__main__":
    for name in TABLES:
        compare(name, 2.0)
        compare(name, 1.25)
    print()
    recursive_wdbc("wlse")
    recursive_wdbc("lse")
