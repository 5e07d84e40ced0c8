"""SEFR (arXiv:2006.04620), one class against the rest, and its refinement. Both give (weights, biases)."""

import numpy as np


def train(x, labels):
    low, reach = x.min(0), np.ptp(x, axis=0)
    reach = np.where(reach > 0, reach, np.inf)
    scaled, weights, biases = (x - low) / reach, [], []
    for label in range(labels.max() + 1):
        own = labels == label
        p, q = scaled[own].mean(0), scaled[~own].mean(0)
        w = (p - q) / (p + q + 1e-7)
        threshold = ((~own).sum() * (w @ p) + own.sum() * (w @ q)) / len(x)
        weights.append(w / reach)
        biases.append(-(threshold + weights[-1] @ low))
    return np.array(weights), np.array(biases)


def refine(x, labels, weights, biases):
    scores, classes = x @ weights.T + biases, len(biases)
    means = np.array([scores[labels == label].mean(0) for label in range(classes)])
    deviations = scores - means[labels]
    covariance = deviations.T @ deviations / len(x)
    covariance += (1e-6 * np.trace(covariance) / classes + 1e-12) * np.eye(classes)
    mixing = np.linalg.solve(covariance, means.T).T
    priors = np.log(np.bincount(labels) / len(x))
    return mixing @ weights, priors + np.sum(mixing * (biases - means / 2), axis=1)
