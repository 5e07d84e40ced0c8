"""The gradient of a recurrent layer, back through its steps."""

from chipfit.kernels.common import copy
from chipfit.kernels.language import Floats, each
from chipfit.kernels.vectors import HAS_VECTORS, load_vector, misalignment
from chipfit.layers.cells import GRU_GATES, LSTM_GATES, RNN_GATES, clear, squash


def recur_gradient(
    dx: Floats, d_extras: Floats, dy: Floats, states: Floats, gates: Floats, extras: Floats, weight: Floats,
    sums: Floats, d_state: Floats, d_cell: Floats, before: Floats, squashed: Floats, rows: int, steps: int,
    hidden: int, n_gates: int, reverse: int, rectify: int, clip: float, sequence: int,
) -> None:  # fmt: skip
    """Of the kernel `recur`. dx may overwrite the gates, and a GRU's `d_extras` its extras.

    `sums` and the four after it are room to work in.
    """

    def slope(y: float) -> float:
        rectified = 1.0 if y > 0.0 else 0.0
        squeezed = 1.0 - y * y
        return rectified if rectify else squeezed

    def of_gru(x_at: int, at: int) -> None:
        for i in range(hidden):
            reset, update, new = gates[x_at + i], gates[x_at + hidden + i], gates[x_at + twice + i]
            change = d_state[i]
            d_state[i] = kept = change * update
            d_new = (change - kept) * slope(new)
            d_share = d_new * reset
            sums[i] = dx[x_at + i] = d_share * extras[at + i] * (1.0 - reset)
            sums[hidden + i] = dx[x_at + hidden + i] = kept * (before[i] - new) * (1.0 - update)
            sums[twice + i] = d_extras[at + i] = d_share
            dx[x_at + twice + i] = d_new

    def of_lstm(x_at: int, at: int) -> None:
        copy(squashed, 0, extras, at, hidden)
        squash(squashed, 0, hidden, rectify)
        for i in range(hidden):
            admit, forget, new = gates[x_at + i], gates[x_at + hidden + i], gates[x_at + twice + i]
            output, shown = gates[x_at + 3 * hidden + i], squashed[i]
            d_shown = d_state[i] * output
            change = d_cell[i] + d_shown * slope(shown)
            change = change if abs(extras[at + i]) < clip else 0.0
            d_cell[i] = kept = change * forget
            sums[i] = change * admit * new * (1.0 - admit)
            sums[hidden + i] = kept * before[i] * (1.0 - forget)
            sums[twice + i] = change * admit * slope(new)
            sums[3 * hidden + i] = d_shown * shown * (1.0 - output)

    width, twice = n_gates * hidden, 2 * hidden
    for row in range(rows):
        clear(d_state, 0, hidden)
        clear(d_cell, 0, hidden)
        for done in range(steps):
            step = row * steps + (done if reverse else steps - 1 - done)
            x_at, at = step * width, step * hidden
            dy_at = at if sequence else row * hidden
            if sequence or done == 0:
                for i in each(hidden):
                    d_state[i] += dy[dy_at + i]
            earlier = at + hidden if reverse else at - hidden
            if done == steps - 1:
                clear(before, 0, hidden)
            elif n_gates != RNN_GATES:
                copy(before, 0, extras if n_gates == LSTM_GATES else states, earlier, hidden)
            if n_gates == GRU_GATES:
                of_gru(x_at, at)
            else:
                if n_gates == LSTM_GATES:
                    of_lstm(x_at, at)
                else:
                    for i in range(hidden):
                        sums[i] = d_state[i] * slope(gates[x_at + i])
                copy(dx, x_at, sums, 0, width)
                clear(d_state, 0, hidden)
            if done < steps - 1:
                _add_weighed(d_state, sums, weight, width, hidden)


def _add_weighed(y: Floats, x: Floats, weight: Floats, depth: int, count: int) -> None:
    """y += x @ weight"""

    def tiles(width: int, lanes: int, first: int, how_many: int) -> int:
        for _ in range(how_many):
            totals = [y[first + j] for j in range(width)]
            at = first
            for k in range(depth):
                value = x[k]
                for j in range(0, width, lanes):
                    weights = load_vector(weight, at, lanes)
                    at += lanes if j + lanes < width else count - j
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
