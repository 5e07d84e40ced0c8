"""Recurrent and branching layers, by the formulas in PyTorch's documentation."""

import autograd.numpy as np

from reference.layers import Layer, ReLU, Sigmoid

sigmoid = Sigmoid()


class RNN(Layer):
    n_gates = 1

    def __init__(self, n_in, hidden, sequence=False, reverse=False, activation="tanh", clip=np.inf):
        self.n_in, self.hidden, self.sequence, self.reverse, self.clip = n_in, hidden, sequence, reverse, clip
        self.squash = np.tanh if activation == "tanh" else ReLU()
        width = self.n_gates * hidden
        self.shapes = [(width, n_in), (width, hidden), (width,), (width,)]

    def __call__(self, x, w_ih, w_hh, b_ih, b_hh):
        x = x if x.shape[2] == self.n_in else np.swapaxes(x, 1, 2)
        h = c = np.zeros((len(x), self.hidden))
        states, order = {}, range(x.shape[1])
        for t in reversed(order) if self.reverse else order:
            parts = [np.split(y, self.n_gates, 1) for y in (x[:, t] @ w_ih.T + b_ih, h @ w_hh.T + b_hh)]
            h, c = self.step(*parts, h, c)
            states[t] = h
        return np.stack([states[t] for t in order], 1) if self.sequence else h

    def step(self, of_x, of_h, h, c):
        return self.squash(of_x[0] + of_h[0]), c


class GRU(RNN):
    n_gates = 3

    def step(self, of_x, of_h, h, c):
        r, z = sigmoid(of_x[0] + of_h[0]), sigmoid(of_x[1] + of_h[1])
        return (1 - z) * self.squash(of_x[2] + r * of_h[2]) + z * h, c


class LSTM(RNN):
    n_gates = 4

    def step(self, of_x, of_h, h, c):
        i, f, g, o = (of_x[k] + of_h[k] for k in range(4))
        c = np.clip(sigmoid(f) * c + sigmoid(i) * self.squash(g), -self.clip, self.clip)
        return sigmoid(o) * self.squash(c), c


class Concat(Layer):
    def __init__(self, branches, axis=0):
        self.branches, self.axis = branches, axis + (axis >= 0)
        self.shapes = [shape for branch in branches for layer in branch for shape in layer.shapes]

    def __call__(self, x, *weights):
        weights, results = iter(weights), []
        for branch in self.branches:
            y = x
            for layer in branch:
                y = layer(y, *(next(weights) for _ in layer.shapes))
            results.append(y)
        return self.joined(results)

    def joined(self, results):
        return np.concatenate(results, self.axis)


class Multiply(Concat):
    def joined(self, results):
        y = results[0]
        for factor in results[1:]:
            shape = [len(y)] + [1] * (y.ndim - 1)
            shape[self.axis] = -1
            y = y * (factor if factor.shape == y.shape else np.reshape(factor, shape))
        return y


class Slice(Layer):
    def __init__(self, start, stop, axis=0):
        self.index = (slice(None),) * (axis + 1) + (slice(start, stop),)

    def __call__(self, x):
        return x[self.index]
