"""Grows an extremely randomised tree (Geurts, Ernst and Wehenkel, 2006), in the form of kernels.py.

Each node draws a few features and one threshold for each, and keeps the pair that leaves the least
impurity: Gini's for classes, and the variance for amounts. A node's samples are `rows[start:end]`.
"""

from chipfit.forest.kernels import CLASS_BITS, DEEPEST, FEATURE_BITS, LEAF, WHOLE_SHARE
from chipfit.kernels.common import advanced, random_bits, random_fraction
from chipfit.kernels.language import Bytes, Floats, Ints, Numbers, Shorts, bits, view
from chipfit.runtime.operations import WRONG_ARGUMENT


def grow(
    nodes: Ints, room: int, values: Numbers, item_size: int, offset: int, width: int, answers: Numbers,
    n_targets: int, n_labels: int, rows: Ints, count: int, n_stored: int, weights: Floats, mapping: Ints,
    column: Floats, features: Ints, tries: int, tallies: Ints, means: Floats, waiting: Ints,
    steps: Floats, least_impurity: float, seed: int,
) -> int:  # fmt: skip
    """Gives the number of words in the tree, or 0 if it outgrows the room.

    `weights` are the labels', or receive the targets'. `mapping` takes a label to the model's class.
    `tallies` has three words for each label, and `waiting` two for each level. `steps` receives the sum of
    the samples' depths.
    """
    floats = view(values, Floats)
    shorts = view(values, Shorts)
    bytes_ = view(values, Bytes)
    labels = view(answers, Shorts)
    targets = view(answers, Floats)

    def fetch(feature: int) -> None:
        """Fills the column, and finds its extremes."""
        extremes[0] = 1e38
        extremes[1] = -1e38
        if item_size == 4:
            _fetch(column, extremes, floats, feature, width, rows, start, end, 0, 0)
        elif item_size == 2:
            _fetch(column, extremes, shorts, feature, width, rows, start, end, offset, 1)
        else:
            _fetch(column, extremes, bytes_, feature, width, rows, start, end, offset, 1)

    for i in range(count):
        if (rows[i] | (n_stored - 1 - rows[i])) < 0:
            return WRONG_ARGUMENT
        if n_targets == 0:  # noqa: SIM102
            if labels[rows[i]] >= n_labels:
                return WRONG_ARGUMENT
    for i in range(width):
        features[i] = i
    for i in range(3 * n_labels):
        tallies[i] = 0
    extremes = [0.0] * 2
    state = random_bits(seed)
    at = 0
    depth = 0
    start = 0
    end = count
    present = 0
    steps[0] = 0.0
    while depth >= 0:
        if at + 2 + n_targets > room:
            return 0
        if n_targets:
            impurity = _variance(targets, n_targets, weights, means, rows, start, end, at)
        else:
            present = _tally(tallies, present, labels, rows, start, end)
            impurity = _gini(tallies, present, weights)
        best_feature = -1
        best_threshold = 0.0
        best_gain = -1.0
        drawn = 0
        wanted = tries if impurity > least_impurity else 0
        wanted = wanted if depth < DEEPEST else 0
        while wanted > 0:
            state = advanced(state)
            other = drawn + random_bits(state) % (width - drawn)
            feature = features[other]
            features[other] = features[drawn]
            features[drawn] = feature
            drawn += 1
            fetch(feature)
            if extremes[0] < extremes[1]:
                state = advanced(state)
                threshold = extremes[0] + random_fraction(state) * (extremes[1] - extremes[0])
                threshold = threshold if threshold < extremes[1] else extremes[0]
                if n_targets:
                    gain = _variance_gain(
                        targets, n_targets, weights, means, rows, start, end, column, threshold
                    )
                else:
                    gain = _gini_gain(tallies, present, weights, labels, rows, start, end, column, threshold)
                if gain > best_gain:
                    best_gain = gain
                    best_feature = feature
                    best_threshold = threshold
                wanted -= 1
            wanted = wanted if drawn < width else 0
        if best_feature >= 0:
            nodes[at] = best_feature
            nodes[at + 1] = bits(best_threshold)
            waiting[2 * depth] = at
            waiting[2 * depth + 1] = end
            depth += 1
            at += 2
            steps[0] += float(end - start)
            fetch(best_feature)
            end = _partition(rows, start, end, column, best_threshold)
        else:
            nodes[at] = LEAF if n_targets else _class_leaf(tallies, present, weights, mapping)
            for target in range(n_targets):
                nodes[at + 1 + target] = bits(means[target])
            at += 1 + n_targets
            depth -= 1
            if depth >= 0:
                parent = waiting[2 * depth]
                nodes[parent] |= (at - parent) << FEATURE_BITS
                start = end
                end = waiting[2 * depth + 1]
    return at


def _fetch(
    column: Floats, extremes: list[float], x: Floats, feature: int, width: int, rows: Ints, start: int,
    end: int, offset: int, packed: int,
) -> None:  # fmt: skip
    for i in range(start, end):
        at = rows[i] * width + feature
        value = float(x[at] + offset) if packed else x[at]
        column[i] = value
        extremes[0] = min(extremes[0], value)
        extremes[1] = max(extremes[1], value)


def _partition(rows: Ints, start: int, end: int, column: Floats, threshold: float) -> int:
    """Moves the rows that are not above the threshold to the front, and gives where they end."""
    middle = start
    for i in range(start, end):
        row = rows[i]
        rows[i] = rows[middle]
        rows[middle] = row
        middle += 0 if column[i] > threshold else 1
    return middle


# Of a class's three tallies, the first counts its samples in the node, and the second those that go right.
# The third words list the classes that are present, so that a small node pays for no others.


def _tally(tallies: Ints, present: int, labels: Shorts, rows: Ints, start: int, end: int) -> int:
    """Takes and gives the number of classes that are present."""
    for i in range(present):
        tallies[3 * tallies[3 * i + 2]] = 0
    found = 0
    for i in range(start, end):
        label = labels[rows[i]]
        if tallies[3 * label] == 0:
            tallies[3 * found + 2] = label
            found += 1
        tallies[3 * label] += 1
    return found


def _gini(tallies: Ints, present: int, weights: Floats) -> float:
    """The impurity times the number of samples."""
    total = 0.0
    mixed_pairs = 0.0
    for i in range(present):
        label = tallies[3 * i + 2]
        mass = float(tallies[3 * label]) * weights[label]
        mixed_pairs += total * mass
        total += mass
    return 2.0 * mixed_pairs / total


def _gini_gain(
    tallies: Ints, present: int, weights: Floats, labels: Shorts, rows: Ints, start: int, end: int,
    column: Floats, threshold: float,
) -> float:  # fmt: skip
    """Up to a constant of the node."""
    for i in range(start, end):
        tallies[3 * labels[rows[i]] + 1] += 1 if column[i] > threshold else 0
    left = 0.0
    right = 0.0
    left_squares = 0.0
    right_squares = 0.0
    for i in range(present):
        label = tallies[3 * i + 2]
        above = tallies[3 * label + 1]
        tallies[3 * label + 1] = 0
        mass = float(above) * weights[label]
        right += mass
        right_squares += mass * mass
        mass = float(tallies[3 * label] - above) * weights[label]
        left += mass
        left_squares += mass * mass
    return (left_squares * right + right_squares * left) / (left * right)


def _class_leaf(tallies: Ints, present: int, weights: Floats, mapping: Ints) -> int:
    """The two commonest classes share the leaf's vote."""
    first = 0
    second = 0
    most = 0.0
    next_most = 0.0
    for i in range(present):
        label = tallies[3 * i + 2]
        mass = float(tallies[3 * label]) * weights[label]
        if mass > most:
            second = first
            next_most = most
            first = mapping[label]
            most = mass
        elif mass > next_most:
            second = mapping[label]
            next_most = mass
    share = int(float(WHOLE_SHARE) * next_most / (most + next_most) + 0.5)
    return LEAF | (share << CLASS_BITS | second) << CLASS_BITS | first


def _variance(
    targets: Floats, n_targets: int, weights: Floats, means: Floats, rows: Ints, start: int, end: int, at: int
) -> float:
    """Times the number of samples, as a share of the root's. It also finds the means."""
    impurity = 0.0
    share = 1.0 / float(end - start)
    for target in range(n_targets):
        # Relative to one sample, so that a large offset costs no digits and equal values give exactly 0.
        origin = targets[rows[start] * n_targets + target]
        total = 0.0
        squares = 0.0
        for i in range(start, end):
            value = targets[rows[i] * n_targets + target] - origin
            total += value
            squares += value * value * share
        mean = total * share
        means[target] = origin + mean
        variance = squares - mean * mean
        if at == 0:
            weights[target] = 1.0 / max(variance, 1e-30)
        impurity += variance * weights[target]
    return impurity * float(end - start)


def _variance_gain(
    targets: Floats, n_targets: int, weights: Floats, means: Floats, rows: Ints, start: int, end: int,
    column: Floats, threshold: float,
) -> float:  # fmt: skip
    """Up to a factor of the node."""
    gain = 0.0
    above = 0
    for target in range(n_targets):
        mean = means[target]
        total = 0.0
        above = 0
        for i in range(start, end):
            goes_right = 1 if column[i] > threshold else 0
            above += goes_right
            total += float(goes_right) * (targets[rows[i] * n_targets + target] - mean)
        gain += total * weights[target] * total
    return gain / (float(above) * float(end - start - above))
