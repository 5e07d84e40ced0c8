"""LDA against scikit-learn. The calls that it shares with SEFR are tested there."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from board_kit import cf, lists, table
from scenarios import TABLES, assert_close, random_values, read_table, run, send_table


def predictions_after(name, width, folds):
    """For each pair of row lists: learns the first, and predicts the second."""
    (rows, labels), predictions = table(name, width), []
    for train, test in folds:
        model = cf.LDA(width, max(labels) + 1)
        for row in train:
            model.learn(rows[row], labels[row])
        model.train()
        predictions += [model.predict(rows[row]) for row in test]
    return predictions


def accuracies(board, name, folds, **options):
    """chipfit's and scikit-learn's."""
    x, labels = read_table(name)
    found = run(board, predictions_after, *send_table(board, name), folds)
    standard = (x - x.mean(0)) / np.maximum(x.std(0), 1e-9)
    expected = [
        LinearDiscriminantAnalysis(**options).fit(standard[train], labels[train]).predict(standard[test])
        for train, test in folds
    ]
    truth = np.concatenate([labels[test] for _, test in folds])
    return np.mean(found == truth), np.mean(np.concatenate(expected) == truth)


@pytest.mark.parametrize("name", TABLES)
def test_is_within_a_point_of_scikit_learn(compiled, name):
    rows = range(len(read_table(name)[1]))
    folds = [([row for row in rows if row % 5 != fold], list(rows[fold::5])) for fold in range(5)]
    found, expected = accuracies(compiled, name, folds)
    assert found == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("name", TABLES)
def test_three_samples_a_class_do_about_as_well_as_with_ledoit_wolf_shrinkage(compiled, name):
    labels, random = read_table(name)[1], np.random.default_rng(0)
    members = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    test = list(range(0, len(labels), len(labels) // 150))
    folds = [
        ([int(row) for rows in members for row in random.choice(rows, 3, False)], test) for _ in range(8)
    ]
    found, expected = accuracies(compiled, name, folds, solver="lsqr", shrinkage="auto")
    assert found >= expected - 0.03


def probabilities(x, labels):
    model = cf.LDA(len(x[0]), max(labels) + 1)
    model.fit(cf.Dataset(x, labels))
    return lists(model.predict_proba(row) for row in x)


def test_constant_repeated_and_offset_features_change_nothing(board):
    labels = np.arange(200) % 4 % 3
    x = np.round((random_values(200, 2) + np.eye(3)[labels, :2] * 2) * 64) / 64
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(x, labels).predict_proba(x)
    awkward = np.column_stack(
        [x[:, 0] + 1e5, np.full(200, 7.7), x[:, 1] / 1024, x[:, 1] * 1024, np.zeros(200)]
    )
    for features in (x, awkward):
        assert_close(run(board, probabilities, features, labels), expected, 0.01)


def test_one_sample_a_class_is_enough(board):
    found = run(board, probabilities, random_values(3, 8), [0, 1, 2])
    assert np.argmax(found, 1).tolist() == [0, 1, 2]
