"""The loop of a recurrent layer over its steps."""

from chipfit.kernels.common import copy
from chipfit.kernels.language import Floats, each, exp
from chipfit.kernels.vectors import HAS_VECTORS, load_vector, misalignment
from chipfit.layers.cells import GRU_GATES, LSTM_GATES, RNN_GATES, clear, squash


def recur(
    last: Floats, states: Floats, gates: Floats, extras: Floats, x: Floats, weight: Floats, bias: Floats,
    sums: Floats, cell: Floats, rows: int, steps: int, hidden: int, n_gates: int, reverse: int, rectify: int,
    clip: float, keeps_states: int, keeps_gates: int,
) -> None:  # fmt: skip
    """x is the inputs' share of each gate at each step. `sums` and `cell` are room to work in.

    A gradient needs the `gates`, which may overwrite x, and the `extras`: an LSTM's cell, or the
    state's share of a GRU's candidate.
    """
    width, twice = n_gates * hidden, 2 * hidden
    # A GRU's candidate, and an RNN's only gate, come last. An LSTM's output gate follows its candidate.
    candidate = 0 if n_gates == RNN_GATES else twice
    for row in range(rows):
        own = row * hidden
        clear(last, own, hidden)
        clear(cell, 0, hidden)
        for done in range(steps):
            step = row * steps + (steps - 1 - done if reverse else done)
            x_at, at = step * width, step * hidden
            _weigh(sums, bias, weight, last, own, width, hidden, hidden if done else 0)
            if n_gates == GRU_GATES:
                copy(cell, 0, sums, twice, hidden)
                clear(sums, twice, hidden)
            for i in each(width):
                sums[i] += x[x_at + i]
            for part in range(1 + (n_gates >> 2)):
                _sigmoid(sums, 3 * hidden * part, hidden if part else candidate)
            if n_gates == GRU_GATES:
                for i in each(hidden):
                    sums[twice + i] += sums[i] * cell[i]
            squash(sums, candidate, hidden, rectify)
            if n_gates == GRU_GATES:
                for i in each(hidden):
                    new = sums[twice + i]
                    last[own + i] = new + sums[hidden + i] * (last[own + i] - new)
            elif n_gates == LSTM_GATES:
                for i in each(hidden):
                    cell[i] = min(max(sums[hidden + i] * cell[i] + sums[i] * sums[twice + i], -clip), clip)
                copy(last, own, cell, 0, hidden)
                squash(last, own, hidden, rectify)
                for i in each(hidden):
                    last[own + i] *= sums[3 * hidden + i]
            else:
                copy(last, own, sums, 0, hidden)
            if keeps_states:
                copy(states, at, last, own, hidden)
            if keeps_gates:
                copy(gates, x_at, sums, 0, width)
                copy(extras, at, cell, 0, 0 if n_gates == RNN_GATES else hidden)


def _weigh(
    y: Floats, bias: Floats, weight: Floats, x: Floats, x_at: int, count: int, pitch: int, depth: int
) -> None:
    """y = bias + weight @ x, over the first `depth` values of each row."""

    def tiles(height: int, lanes: int, first: int, how_many: int) -> int:
        for _ in range(how_many):
            totals = [bias[first + j] for j in range(height)]
            rows = [(first + j) * pitch for j in range(height)]
            at = x_at
            for _ in range(depth >> (lanes - 1)):
                values = load_vector(x, at, lanes)
                at += lanes
                if lanes == 1:
                    for j in range(height):
                        totals[j] += values[0] * weight[rows[j]]
                        rows[j] += 1
                else:
                    pairs = [load_vector(weight, rows[j], lanes) for j in range(height)]
                    for k in range(lanes):
                        for j in range(height):
                            totals[j] += values[k] * pairs[j][k]
                    for j in range(height):
                        rows[j] += lanes
            for j in range(height):
                y[first + j] = totals[j]
            first += height
        return first

    done = 0
    if HAS_VECTORS and (misalignment(weight) | misalignment(x) | pitch & 1) == 0:
        done = tiles(4, 2, done, count >> 2)
    done = tiles(8, 1, done, (count - done) >> 3)
    tiles(1, 1, done, count - done)


def _sigmoid(y: Floats, at: int, count: int) -> None:
    for _ in each(count):
        y[at] = 1.0 / (1.0 + exp(-y[at]))
        at += 1
