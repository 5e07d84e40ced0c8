"""The gradient of a recurrent layer, back through its steps."""

from chipfit.kernels.common import copy
from chipfit.kernels.language import Floats
from chipfit.kernels.vectors import HAS_VECTORS, load_vector, misalignment
from chipfit.layers.recurrent_kernels import GRU_GATES, LSTM_GATES, RNN_GATES, _add, _clear, _squash


def recur_gradient(
    dx: Floats, d_extras: Floats, dy: Floats, states: Floats, gates: Floats, extras: Floats, weight: Floats,
    sums: Floats, d_state: Floats, d_cell: Floats, before: Floats, new: Floats, rows: int, steps: int,
    hidden: int, n_gates: int, reverse: int, rectify: int, clip: float, sequence: int,
) -> None:  # fmt: skip
    """Of the kernel `recur`. dx may overwrite the gates, and a GRU's `d_extras` its extras.

    `sums` and the four after it are room to work in.
    """

    def of_gru(at: int) -> None:
        """From the gates in `sums` to their gradients. The candidate's is in `new`, and has no reset yet."""
        to_update, to_new = hidden, 2 * hidden
        for i in range(hidden):
            reset, update, value, change = sums[i], sums[to_update], sums[to_new], d_state[i]
            d_state[i] = kept = change * update
            new[i] = d_new = (change - kept) * _slope(value, rectify)
            sums[to_new] = d_share = d_new * reset
            sums[i] = _through_sigmoid(d_share * extras[at], reset)
            sums[to_update] = _through_sigmoid(kept * (before[i] - value), update)
            to_update += 1
            to_new += 1
            at += 1

    def of_lstm(at: int) -> None:
        copy(new, 0, extras, at, hidden)
        _squash(new, 0, hidden, rectify)
        to_output = 3 * hidden
        for i in range(hidden):
            output, shown = sums[to_output], new[i]
            d_shown = d_state[i] * output
            change = d_cell[i] + d_shown * _slope(shown, rectify)
            d_cell[i] = change if abs(extras[at]) < clip else 0.0
            sums[to_output] = _through_sigmoid(d_shown * shown, output)
            to_output += 1
            at += 1
        to_forget, to_new = hidden, 2 * hidden
        for i in range(hidden):
            admit, forget, value, change = sums[i], sums[to_forget], sums[to_new], d_cell[i]
            d_cell[i] = kept = change * forget
            sums[i] = _through_sigmoid(change * admit * value, admit)
            sums[to_forget] = _through_sigmoid(kept * before[i], forget)
            sums[to_new] = change * admit * _slope(value, rectify)
            to_forget += 1
            to_new += 1

    width = n_gates * hidden
    for row in range(rows):
        _clear(d_state, 0, hidden)
        _clear(d_cell, 0, hidden)
        for done in range(steps):
            step = row * steps + (done if reverse else steps - 1 - done)
            x_at, at = step * width, step * hidden
            if sequence or done == 0:
                _add(d_state, dy, at if sequence else row * hidden, hidden)
            if done == steps - 1:
                _clear(before, 0, hidden)
            elif n_gates != RNN_GATES:
                earlier = at + hidden if reverse else at - hidden
                copy(before, 0, extras if n_gates == LSTM_GATES else states, earlier, hidden)
            copy(sums, 0, gates, x_at, width)
            if n_gates == GRU_GATES:
                of_gru(at)
            elif n_gates == LSTM_GATES:
                of_lstm(at)
            else:
                for i in range(hidden):
                    sums[i] = d_state[i] * _slope(sums[i], rectify)
            copy(dx, x_at, sums, 0, width)
            if n_gates == GRU_GATES:
                copy(dx, x_at + 2 * hidden, new, 0, hidden)
                copy(d_extras, at, sums, 2 * hidden, hidden)
            else:
                _clear(d_state, 0, hidden)
            if done < steps - 1:
                _add_weighed(d_state, sums, weight, width, hidden)


def _slope(y: float, rectify: int) -> float:
    """Of `_squash`, from its result."""
    rectified = 1.0 if y > 0.0 else 0.0
    return rectified if rectify else 1.0 - y * y


def _through_sigmoid(scaled: float, y: float) -> float:
    """Given the gradient of its result y, times y."""
    return scaled - scaled * y


def _add_weighed(y: Floats, x: Floats, weight: Floats, depth: int, count: int) -> None:
    """y += x @ weight"""

    def tiles(width: int, lanes: int, first: int, how_many: int) -> int:
        to_next_row = count - (width - lanes)
        for _ in range(how_many):
            totals = [y[first + j] for j in range(width)]
            at = first
            for k in range(depth):
                value = x[k]
                for j in range(0, width, lanes):
                    weights = load_vector(weight, at, lanes)
                    at += lanes if j + lanes < width else to_next_row
                    for lane in range(lanes):
                        totals[j + lane] += value * weights[lane]
            for j in range(width):
                y[first + j] = totals[j]
            first += width
        return first

    done = 0
    if HAS_VECTORS and (misalignment(weight) | count & 3) == 0:
        done = tiles(8, 4, done, count >> 3)
    done = tiles(8, 1, done, (count - done) >> 3)
    tiles(1, 1, done, count - done)
