"""The kernels of the usual fit: labels, cross-entropy, ReLU and Adam. The rest are in option_kernels.py."""

from chipfit.kernels.common import has_diverged, largest_at
from chipfit.kernels.language import Floats, Ints, Shorts, each, log, rough_over_root, sqrt
from chipfit.kernels.vectors import load_vector, misalignment
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT

# An optimiser's settings.
RATE = 0
DECAY = 1
BETA1 = 2
BETA2 = 3
EPS = 4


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
