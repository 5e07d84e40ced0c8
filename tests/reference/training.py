"""Networks, losses and optimisers by PyTorch's formulas; `autograd` gives the gradients."""

import autograd.numpy as np
from autograd import value_and_grad
from autograd.scipy.special import logsumexp

from reference import layers, recurrent


def cross_entropy(logits, targets):
    return np.mean(np.sum(targets * (logsumexp(logits, axis=1, keepdims=True) - logits), axis=1))


def binary_ce(logits, targets):
    return np.mean(np.logaddexp(0, logits) - targets * logits)


def mse(outputs, targets):
    return np.mean((outputs - targets) ** 2)


def mae(outputs, targets):
    return np.mean(np.abs(outputs - targets))


LOSSES = {loss.__name__: loss for loss in (cross_entropy, binary_ce, mse, mae)}


class SGD:
    def __init__(self, lr, momentum=0, weight_decay=0):
        self.lr, self.momentum, self.weight_decay = lr, momentum, weight_decay
        self.velocity = {}

    def moved(self, key, weight, gradient):
        self.velocity[key] = self.momentum * self.velocity.get(key, 0) + gradient + self.weight_decay * weight
        return weight - self.lr * self.velocity[key]


class Adam:
    def __init__(self, lr=1e-3, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0):
        self.lr, self.beta1, self.beta2, self.eps, self.weight_decay = lr, beta1, beta2, eps, weight_decay
        self.state = {}

    def moved(self, key, weight, gradient):
        gradient = gradient + self.weight_decay * weight
        steps, mean, square = self.state.get(key, (0, 0, 0))
        steps += 1
        mean = self.beta1 * mean + (1 - self.beta1) * gradient
        square = self.beta2 * square + (1 - self.beta2) * gradient**2
        self.state[key] = steps, mean, square
        deviation = np.sqrt(square / (1 - self.beta2**steps))
        return weight - self.lr * mean / (1 - self.beta1**steps) / (deviation + self.eps)


def optimizer(source):
    """From an expression such as "SGD(0.1, momentum=0.9)"."""
    return eval(source, {"SGD": SGD, "Adam": Adam})


class Network:
    """From an expression such as "Dense(4, 3), ReLU()", with random weights that float32 can hold."""

    def __init__(self, source, frozen=(), seed=0):
        self.layers = eval(f"[{source}]", vars(layers) | vars(recurrent))
        for place in frozen:
            self.layers[place].frozen = True
        self.owners = [layer for layer in self.layers for _ in layer.shapes]
        random = np.random.default_rng(seed)
        self.weights = [
            np.round(random.uniform(-1, 1, shape) / np.sqrt(np.prod(shape[1:])) * 1024) / 1024
            for layer in self.layers
            for shape in layer.shapes
        ]

    def flat_weights(self):
        return [weight.ravel().tolist() for weight in self.weights]

    def __call__(self, x, training=False, weights=None):
        weights = iter(self.weights if weights is None else weights)
        for layer in self.layers:
            layer.training = training
            x = layer(x, *[next(weights) for _ in layer.shapes])
        return np.reshape(x, (len(x), -1))

    def gradients(self, loss, x, targets):
        """The loss, and the gradient of each weight that is not frozen, by its place."""
        value, gradients = value_and_grad(lambda weights: LOSSES[loss](self(x, True, weights), targets))(
            self.weights
        )
        return value, {place: g for place, g in enumerate(gradients) if not self.owners[place].frozen}

    def step(self, optimizer, loss, x, targets):
        value, gradients = self.gradients(loss, x, targets)
        for place, gradient in gradients.items():
            self.weights[place] = optimizer.moved(place, self.weights[place], gradient)
        return value

    def fit(self, optimizer, loss, x, targets, orders, batch_size, lr_decay=1.0):
        """An epoch for each order of the rows. Returns each one's mean loss over the samples."""
        history = []
        for order in orders:
            batches = [order[first : first + batch_size] for first in range(0, len(order), batch_size)]
            total = sum(len(rows) * self.step(optimizer, loss, x[rows], targets[rows]) for rows in batches)
            history.append(total / len(order))
            optimizer.lr *= lr_decay
        return history
