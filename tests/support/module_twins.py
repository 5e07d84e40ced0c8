"""Ships a model twice, as a file for the library and as a learning module, and compares the two."""

import inspect
from array import array

import numpy as np

import chipfit as cf
import module_kit
from board_kit import blobs
from chipfit_host.build.learning import learning_module

KIT = inspect.getsource(module_kit)
NAMES = ("a", "b", "c", "d")
BACKBONE = "cf.quantize(fitted(cf.CNN1D(2, 32, 3, hidden=8)), data).backbone()"
# For each, what makes it and the shape of its samples.
KINDS = {
    "sefr": ("cf.SEFR(4, 3)", (4,)),
    "lda": ("cf.LDA(4, 3)", (4,)),
    "ridge": ("cf.Ridge(4, 2, forget=0.99)", (4,)),
    "novelty": ("cf.Novelty(4)", (4,)),
    "mlp": ("cf.MLP([4, 16, 8, 3])", (4,)),
    "regression": ("cf.MLP([4, 8, 2])", (4,)),
    "wide": ("cf.MLP([4, 64, 64, 3])", (4,)),
    "cnn": ("cf.CNN1D(2, 16, 3, (2,), (3,), 2, 4)", (2, 16)),
    "batch_norm": ("cf.Sequential([cf.Dense(4, 6), cf.BatchNorm1D(6), cf.ReLU(), cf.Dense(6, 3)])", (4,)),
    "gru": ("cf.Sequential(cf.class_of('gru').blank((2, 4), 3, None, hidden=(4,)).layers, (2, 4))", (2, 4)),
    "frozen": ("frozen(cf.MLP([4, 8, 3]))", (4,)),
    "summary": ("cf.SEFR((f := cf.Features(2, 32)).n_features, 3, features=f)", (2, 32)),
    "spectrum": ("cf.Novelty(8, features=cf.Spectrum(2, 32, bands=4))", (2, 32)),
    "mfcc": ("cf.MLP([(f := cf.MFCC(512, 4000)).n_features, 3], features=f)", (1, 512)),
    "rocket": ("cf.SEFR(84, 3, features=cf.MiniRocket(2, 32, 84))", (2, 32)),
    "int8_lda": (f"cf.LDA((f := {BACKBONE}).n_features, 3, features=f)", (2, 32)),
    "int8_mlp": (f"cf.MLP([(f := {BACKBONE}).n_features, 3], features=f)", (2, 32)),
}
REGRESSIONS, DETECTORS = ("ridge", "regression"), ("novelty", "spectrum")


def examples(kind, count, first=0, n_classes=3):
    """Samples as a program gives them, each with its answer if the kind takes one."""
    shape = KINDS[kind][1]
    rows, labels = blobs(first + count, NAMES[:n_classes], int(np.prod(shape)))
    rows = np.array(rows) + np.random.default_rng(0).integers(0, 64, np.shape(rows)) / 64
    samples = [row.reshape(shape).T.tolist() for row in rows]
    answers = rows[:, :2].tolist() if kind in REGRESSIONS else labels
    return [(x,) if kind in DETECTORS else (x, y) for x, y in zip(samples, answers, strict=True)][first:]


def learning(examples):
    return [("learn", *example) for example in examples]


def make(source, shape, examples, is_trained):
    import chipfit as cf

    def fitted(model):
        model.fit(data, **({"epochs": 20} if model.learns_by_epoch else {}))
        return model

    def frozen(model):
        model.layers[1].frozen = True
        return model

    rows = [x[0] if len(shape) == 1 else [own[c] for c in range(shape[0]) for own in x[0]] for x in examples]
    answers = [x[-1] for x in examples]
    is_labelled = isinstance(answers[0], str)
    given = {} if len(examples[0]) == 1 else {"labels" if is_labelled else "targets": answers}
    data = cf.Dataset(rows, shape=shape, **given)
    model = eval(source, {"cf": cf, "data": data, "fitted": fitted, "frozen": frozen})
    if is_trained:
        fitted(model)
    elif given:
        model.classes = data.classes if is_labelled else None
    model.save("shipped.cfit")


class Twins:
    """One shipped model: in the library on one board, and as a module on another. Both call it `model`."""

    def __init__(self, compiled, bare, folder):
        self.compiled, self.library, self.module, self.folder = compiled, compiled.link, bare, folder

    def ship(self, kind, is_trained=True, **options):
        self.compiled(make, *KINDS[kind], examples(kind, 30), is_trained)
        self.export(**options)

    def export(self, **options):
        self.module.put(
            "model.mpy", learning_module(self.opened(self.library, "shipped.cfit"), "x64", **options)
        )
        self.reboot()
        self.library.exec(f"{KIT}\nimport chipfit as cf\nmodel = cf.load('shipped.cfit')")
        self.library.exec("model = Keeping(model) if model.learns_by_epoch else model")

    def reboot(self):
        self.module.soft_reset()
        self.module.exec(f"{KIT}\nimport model")

    def opened(self, link, path):
        (self.folder / "opened.cfit").write_bytes(link.get(path))
        return cf.load(self.folder / "opened.cfit")

    def both(self, expression):
        return self.module.eval(expression), self.library.eval(expression)

    def run(self, code):
        self.module.exec(code)
        self.library.exec(code)

    def play(self, script):
        steps = 1 if len(repr(script[0])) > 5000 else 10
        for first in range(0, len(script), steps):
            self.both(f"play(model, {script[first : first + steps]})")

    def assert_alike(self, samples):
        """In their answers, and in all that this computer finds in their files."""
        found, expected = self.both(f"answers(model, {samples})")
        self.both("model.save('learnt.cfit')")
        own, other = (self.opened(link, "learnt.cfit").to_fields() for link in (self.module, self.library))
        own, other = dict(leaves(own)), dict(leaves(other))
        # The library gives an untrained regression error bars as it learns, which a module has no use for.
        other = {place: x for place, x in other.items() if place in own or "error_bars" not in place}
        differing = [place for place in own | other if own.get(place) != other.get(place)]
        assert not differing, differing
        assert found == expected, (found, expected)
        return found


def leaves(value, place=""):
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, f"{place}/{key}")
    else:
        yield place, value.tobytes() if isinstance(value, array | memoryview) else value


def probes(kind):
    """The last is far from all that was taught."""
    samples = [example[0] for example in examples(kind, 4, 200, 4)]
    return [*samples, (-300 * np.array(samples[0])).tolist()]


def is_network(kind):
    return KINDS[kind][0].startswith(("cf.MLP", "cf.CNN", "cf.Seq", "frozen"))


def training(kind, *epochs):
    return [] if kind in DETECTORS else [("train", *epochs) if is_network(kind) else ("train",)]
