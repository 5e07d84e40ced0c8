"""Runs on a board, with or without chipfit: what the tests of learning modules do to a model."""

from array import array


def outcome(call, *arguments):
    try:
        result = call(*arguments)
    except (ValueError, TypeError, OSError) as error:
        return f"{type(error).__name__}: {error}"
    return bytes(result) if isinstance(result, array) else result


def answers(model, samples):
    calls = (model.predict, model.classify, model.scores)
    return [model.classes] + [outcome(call, x) for call in calls for x in samples]


def play(model, script):
    """Each step is a function's name and its arguments."""
    for step in script:
        getattr(model, step[0])(*step[1:])


def content(path):
    with open(path, "rb") as file:
        return file.read()


def snapshot(model):
    model.save("snapshot.cfit")
    return content("snapshot.cfit")


class Keeping:
    """The library's network with a module's verbs: it keeps every sample, and trains on all."""

    def __init__(self, model):
        self.model, self.kept = model, []

    def __getattr__(self, name):
        return getattr(self.model, name)

    def learn(self, x, y, weight=1):
        self.kept += [(self.model.sample(x), y)] * weight

    def data(self):
        import chipfit as cf

        rows, answers = [x for x, _ in self.kept], [y for _, y in self.kept]
        given = {"labels": answers, "classes": self.classes} if self.classes else {"targets": answers}
        return cf.Dataset(rows, shape=self.input_shape, **given)

    def train(self, epochs=None):
        self.model.fit(self.data(), epochs=epochs) if epochs else self.model.adapt(self.data())
