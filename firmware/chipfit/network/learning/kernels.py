"""The kernels of the usual fit: scaling, labels, cross-entropy, ReLU and Adam. See also option_kernels.py."""

from chipfit.kernels.common import has_diverged, largest_at
from chipfit.kernels.language import Floats, Ints, Shorts, each, log, rough_over_root, sqrt
from chipfit.kernels.vectors import load_vector, misalignment
from chipfit.learning.error_code_kernels import _is_error_code
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT

# An optimiser's settings.
RATE = 0
DECAY = 1
BETA1 = 2
BETA2 = 3
EPS = 4

# A feature's row of `sums`, for its mean and deviation. They are relative to its first value, so that a large
# offset costs no digits. The fence is a distance from the last pass's mean, or 0 for none.
_FIRST, _TOTAL, _SQUARES, _LOW, _HIGH, _FENCE, _ROW = 0, 1, 2, 3, 4, 5, 6
_HAS_FAR_VALUES, _HAS_CODES = 1, 2


def add_values(
    x: Floats, size: int, means: Floats, sums: Floats, counts: Ints, groups: int, inner: int
) -> None:
    """x is (groups, inner). A group has two `counts`: values within its fence, and samples with others."""
    for group in range(groups):
        at = _ROW * group
        total = squares = 0.0
        before = kept = counts[2 * group]
        for i in range(inner):
            value = x[group * inner + i]
            if sums[at + _FENCE] == 0.0 or abs(value - means[group]) <= sums[at + _FENCE]:
                if kept == 0:
                    sums[at + _FIRST] = sums[at + _LOW] = sums[at + _HIGH] = value
                relative = value - sums[at + _FIRST]
                total += relative
                squares += relative * relative
                kept += 1
                sums[at + _LOW] = min(sums[at + _LOW], value)
                sums[at + _HIGH] = max(sums[at + _HIGH], value)
        sums[at + _TOTAL] += total
        sums[at + _SQUARES] += squares
        counts[2 * group] = kept
        counts[2 * group + 1] += 1 if kept - before < inner else 0


def conclude(
    means: Floats, deviations: Floats, sums: Floats, counts: Ints, groups: int, most: int, far: float
) -> int:
    """Takes a pass's results where at `most` so many samples lost values, and some spread is left.

    Sets the fences `far` deviations out. Says whether a value is beyond, and whether an extreme is a code.
    """
    status = 0
    for group in range(groups):
        at = _ROW * group
        if not sums[at + _SQUARES] < 1e37:
            return NOT_FINITE
        share = 1.0 / float(max(counts[2 * group], 1))
        shift = sums[at + _TOTAL] * share
        variance = sums[at + _SQUARES] * share - shift * shift
        if sums[at + _FENCE] == 0.0 or (counts[2 * group + 1] <= most and variance > 1e-36):
            mean = means[group] = sums[at + _FIRST] + shift
            # Shedding goes on only while it narrows the deviation.
            last = deviations[group]
            is_narrowing = 1 if last == 0.0 or variance < 0.8 * last * last else 0
            deviations[group] = sqrt(variance) if variance > 1e-36 else 0.0
            fence = sums[at + _FENCE] = far * deviations[group]
            if max(sums[at + _HIGH] - mean, mean - sums[at + _LOW]) > fence > 0.0:
                status |= _HAS_FAR_VALUES * is_narrowing
        for end in range(at + _LOW, at + _HIGH + 1):
            status |= _HAS_CODES * _is_error_code(sums[end])
        counts[2 * group] = counts[2 * group + 1] = 0
        sums[at + _TOTAL] = sums[at + _SQUARES] = 0.0
    return status


def one_hot(
    labels: Shorts, size: int, mapping: Ints, known: int, y: Floats, picked: Ints, rows: int, columns: int
) -> int | None:
    """The picked labels, as `mapping` renumbers them, as rows of targets. A single column holds 0 or 1."""
    for i in range(rows * columns):
        y[i] = 0.0
    for i in range(rows):
        if picked[i] >= size:
            return WRONG_ARGUMENT
        label = labels[picked[i]]
        if label >= known:
            return WRONG_ARGUMENT
        column = mapping[label] - (1 if columns == 1 else 0)
        if column >= columns:
            return WRONG_ARGUMENT
        if column >= 0:
            y[i * columns + column] = 1.0


def cross_entropy(
    losses: Floats, gradient: Floats, logits: Floats, targets: Floats, rows: int, columns: int, share: float
) -> None:
    """Each row's loss, and `share` times its gradient. The gradient comes in as the softmax of the logits."""
    at = 0
    for row in range(rows):
        top = at + largest_at(logits, at, columns)
        largest = logits[top]
        # The largest probability is at least 1 / columns, so unlike the others it cannot underflow.
        log_sum = -log(gradient[top])
        loss = 0.0
        for _ in range(columns):
            target = targets[at]
            loss += target * (largest - logits[at] + log_sum)
            gradient[at] = (gradient[at] - target) * share
            at += 1
        losses[row] = loss


def add_losses(totals: Floats, losses: Floats, rows: int) -> int | None:
    total = 0.0
    for row in range(rows):
        total += losses[row]
    if has_diverged(total):
        return NOT_FINITE
    totals[0] += total


def count_correct(
    outputs: Floats, targets: Floats, totals: Floats, rows: int, columns: int, cut: float
) -> None:
    correct = 0
    for row in range(rows):
        predicted = largest_at(outputs, row * columns, columns)
        wanted = largest_at(targets, row * columns, columns)
        if columns == 1:
            predicted = 1 if outputs[row] > cut else 0
            wanted = 1 if targets[row] > 0.5 else 0
        correct += 1 if predicted == wanted else 0
    totals[1] += float(correct)


def relu_gradient(dx: Floats, dy: Floats, y: Floats, count: int) -> None:
    for i in each(count):
        change = dy[i]
        dx[i] = change if y[i] > 0.0 else 0.0


def check_gradient(x: Floats, count: int) -> int | None:
    """Ends the program unless the values are small enough for an update to stay finite."""
    sums = [0.0] * 4
    at = 0
    vectors = 0 if misalignment(x) else count >> 2
    for _ in range(vectors):
        values = load_vector(x, at, 4)
        at += 4
        for k in range(4):
            sums[k] += values[k] * values[k]
    for _ in range(count - 4 * vectors):
        sums[0] += x[at] * x[at]
        at += 1
    if has_diverged(sums[0] + sums[1] + (sums[2] + sums[3])):
        return NOT_FINITE


def adam(
    weights: Floats, gradient: Floats, settings: Floats, count: int, sums: Floats, squares: Floats
) -> None:
    """The moments are kept as decayed sums. After them stands the decayed sum of ones that divides them."""
    beta1 = settings[BETA1]
    beta2 = settings[BETA2]
    decay = settings[DECAY]
    sums[count] = 1.0 + beta1 * sums[count]
    squares[count] = 1.0 + beta2 * squares[count]
    root = sqrt(squares[count])
    rate = settings[RATE] * root / sums[count]
    eps = settings[EPS] * root

    def update(i: int, slope: float) -> None:
        square = beta2 * squares[i] + slope * slope
        squares[i] = square
        sums[i] = slope + beta1 * sums[i]
        # Loading the sum again leaves registers for four lanes.
        factor = rough_over_root(rate, square, eps)
        weights[i] -= factor * sums[i]

    if decay == 0.0:
        for i in each(count):
            update(i, gradient[i])
    else:
        for i in each(count):
            update(i, gradient[i] + decay * weights[i])
