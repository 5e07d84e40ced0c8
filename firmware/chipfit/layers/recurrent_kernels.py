"""The loop of a recurrent layer over its steps."""

from chipfit.kernels.common import copy
from chipfit.kernels.language import Floats, each, exp
from chipfit.kernels.vectors import HAS_VECTORS, load_vector, misalignment

# A cell is known by its number of gates.
RNN_GATES, GRU_GATES, LSTM_GATES = 1, 3, 4


def recur(
    last: Floats, states: Floats, gates: Floats, extras: Floats, x: Floats, weight: Floats, bias: Floats,
    sums: Floats, cell: Floats, rows: int, steps: int, hidden: int, n_gates: int, reverse: int, rectify: int,
    clip: float, keeps_states: int, keeps_gates: int,
) -> None:  # fmt: skip
    """x is the inputs' share of each gate at each step. `sums` and `cell` are room to work in.

    A gradient needs the `gates`, which may overwrite x, and the `extras`: an LSTM's cell, or the
    state's share of a GRU's candidate.
    """

    def finish_gru(state: int) -> None:
        new = candidate
        for i in range(hidden):
            sums[new] += sums[i] * cell[i]
            new += 1
        _squash(sums, candidate, hidden, rectify)
        update, new = hidden, candidate
        for _ in range(hidden):
            value = sums[new]
            last[state] = value + sums[update] * (last[state] - value)
            update += 1
            new += 1
            state += 1

    def finish_lstm(state: int) -> None:
        _squash(sums, candidate, hidden, rectify)
        forget, new, shown = hidden, candidate, state
        for i in range(hidden):
            last[shown] = cell[i] = min(max(sums[forget] * cell[i] + sums[i] * sums[new], lowest), clip)
            forget += 1
            new += 1
            shown += 1
        _squash(last, state, hidden, rectify)
        output = new
        for _ in range(hidden):
            last[state] *= sums[output]
            output += 1
            state += 1

    width, candidate, lowest = n_gates * hidden, 0 if n_gates == RNN_GATES else 2 * hidden, -clip
    for row in range(rows):
        own = row * hidden
        _clear(last, own, hidden)
        _clear(cell, 0, hidden)
        for done in range(steps):
            step = row * steps + (steps - 1 - done if reverse else done)
            if done:
                _weigh(sums, bias, weight, last, own, width, hidden)
            else:
                copy(sums, 0, bias, 0, width)
            if n_gates == GRU_GATES:
                copy(cell, 0, sums, candidate, hidden)
                _clear(sums, candidate, hidden)
            _add(sums, x, step * width, width)
            # The gates before the candidate; and an LSTM's output gate, after it.
            for part in range(2 if n_gates == LSTM_GATES else 1):
                _sigmoid(sums, 3 * hidden * part, hidden if part else candidate)
            if n_gates == GRU_GATES:
                finish_gru(own)
            elif n_gates == LSTM_GATES:
                finish_lstm(own)
            else:
                _squash(sums, 0, hidden, rectify)
                copy(last, own, sums, 0, hidden)
            if keeps_states:
                copy(states, step * hidden, last, own, hidden)
            if keeps_gates:
                copy(gates, step * width, sums, 0, width)
                copy(extras, step * hidden, cell, 0, 0 if n_gates == RNN_GATES else hidden)


def _weigh(y: Floats, bias: Floats, weight: Floats, x: Floats, x_at: int, count: int, depth: int) -> None:
    """y = bias + weight @ x"""

    def tiles(height: int, lanes: int, first: int, how_many: int) -> int:
        rows, to = [first * depth] * height, first
        for _ in range(how_many):
            totals = [bias[first + j] for j in range(height)]
            first += height
            for j in range(1, height):
                rows[j] = rows[j - 1] + depth
            at = x_at
            for _ in range(depth >> (lanes - 1)):
                values, weights = load_vector(x, at, lanes), [0.0] * (height * lanes)
                at += lanes
                for j in range(height):
                    loaded = load_vector(weight, rows[j], lanes)
                    rows[j] += lanes
                    for k in range(lanes):
                        weights[k * height + j] = loaded[k]
                for k in range(height * lanes):
                    totals[k % height] += values[k // height] * weights[k]
            rows[0] = rows[height - 1]
            for j in range(height):
                y[to + j] = totals[j]
            to += height
        return first

    done = 0
    if HAS_VECTORS and (misalignment(weight) | misalignment(x) | depth & 1) == 0:
        done = tiles(4, 2, done, count >> 2)
    done = tiles(6, 1, done, (count - done) // 6)
    tiles(1, 1, done, count - done)


def _sigmoid(y: Floats, at: int, count: int) -> None:
    for _ in each(count):
        y[at] = 1.0 / (1.0 + exp(-y[at]))
        at += 1


def _clear(y: Floats, at: int, count: int) -> None:
    for _ in each(count):
        y[at] = 0.0
        at += 1


def _add(y: Floats, x: Floats, at: int, count: int) -> None:
    for i in each(count):
        y[i] += x[at]
        at += 1


def _squash(y: Floats, at: int, count: int, rectify: int) -> None:
    """A tanh, or a ReLU, in place."""
    if rectify:
        for _ in each(count):
            y[at] = max(y[at], 0.0)
            at += 1
    else:
        for _ in each(count):
            grown = exp(2.0 * y[at])
            y[at] = (grown - 1.0) / (grown + 1.0)
            at += 1
