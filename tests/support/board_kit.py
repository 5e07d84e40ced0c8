"""What scenarios may use as globals, on CPython and on a board alike. `scenarios.run` sends it there."""

import gc
import math
from array import array

import chipfit as cf


def refusal(kind, function, *arguments, **options):
    """The message of the error that a call must raise."""
    try:
        result = function(*arguments, **options)
    except kind as error:
        return str(error)
    raise AssertionError(f"accepted {repr(arguments)[:200]} {options}, giving {repr(result)[:60]}")


def refuses(function, *arguments, **options):
    return refusal((ValueError, TypeError), function, *arguments, **options)


def lists(rows):
    return [list(row) for row in rows]


def weights_of(model):
    return lists(model.get_weights())


def gap(first, second):
    """The largest difference between two sequences of rows."""
    assert [len(row) for row in first] == [len(row) for row in second]
    return max(abs(a - b) for one, other in zip(first, second) for a, b in zip(one, other))  # noqa: B905


def batches(data, size):
    while batch := data.next_batch(size):
        yield batch


def orders(count, epochs):
    """The order of the rows in each epoch of `fit`, whose seed is its number."""
    places, found = cf.Dataset([[place] for place in range(count)]), []
    for epoch in range(1, epochs + 1):
        places.shuffle(epoch)
        found.append([int(row[0]) for row in places.next_batch(count)[0]])
    return found


def blobs(count=12, names=("a", "b", "c"), width=3):
    """Rows, exact in float32, and their labels: each class lies along every third axis."""
    rows = [
        [4.0 * (row % len(names) == axis % 3) + (row * 7 + axis * 3) % 11 / 8 for axis in range(width)]
        for row in range(count)
    ]
    return rows, [names[row % len(names)] for row in range(count)]


def table(name, width):
    """The rows and labels that `scenarios.send_table` sent."""
    with open(name, "rb") as file:
        typecode = file.read(1).decode()
        values = array(typecode, file.read())
    starts = range(0, len(values), width + 1)
    rows = [array("f", list(values[at : at + width])) for at in starts]
    return rows, [int(values[at + width]) for at in starts]


def allocated(function, repeats=5):
    """The bytes that a call allocates, once it has been made twice.

    The unix port also counts what is freed at once, such as a call's frame that is too large for the stack.
    """
    counter = getattr(__import__("micropython"), "mem_total", gc.mem_alloc)
    function()
    function()
    gc.collect()
    gc.disable()
    before = counter()
    for _ in range(repeats):
        function()
    after = counter()
    gc.enable()
    return (after - before) / repeats


def in_use():
    gc.collect()
    return gc.mem_alloc()


class Noise:
    """The same numbers on every board."""

    def __init__(self, seed):
        self.state = seed * 7919 + 1

    def uniform(self):
        self.state = self.state * 48271 % 2147483647
        return self.state / 2147483647

    def choice(self, items):
        self.uniform()
        return items[self.state % len(items)]

    def normal(self):
        return math.sqrt(-2 * math.log(self.uniform())) * math.cos(2 * math.pi * self.uniform())

    def values(self, count):
        values = array("f", range(count))
        for i in range(count):
            values[i] = self.uniform() - 0.5
        return values


def made(source):
    """The value of an expression in chipfit's names and those of a user's own layers."""

    class Residual(cf.Layer):
        def __init__(self, width):
            self.inner = cf.Dense(width, width)
            self.parameters, self.settings = self.inner.parameters, (width,)

        def forward(self, tape, x):
            return tape.add(x, cf.ReLU().forward(tape, self.inner.forward(tape, x)))

    class Twice(Residual):
        def forward(self, tape, x):
            return self.inner.forward(tape, cf.Tanh().forward(tape, self.inner.forward(tape, x)))

    class Swish(cf.Layer):
        def forward(self, tape, x):
            return tape.multiply(x, cf.Sigmoid().forward(tape, x))

    names = {"Residual": Residual, "Twice": Twice, "Swish": Swish}
    source = source.replace("MeanOfTokens", "GlobalAvgPool")
    for word in source.replace("(", " ").replace("[", " ").split():
        if word[0].isupper() and word not in names:
            names[word] = getattr(cf, word)
    return eval(source, names)


def network(source, shape=None, weights=None, frozen=()):
    model = cf.Sequential(made("[" + source + "]"), shape)
    if weights:
        model.set_weights(weights)
    for place in frozen:
        model.layers[place].frozen = True
    return model
