"""Matches a dataset to a model: its shape, and its classes by name."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.runtime.checks import NOTES, expect

if TYPE_CHECKING:
    from collections.abc import Sequence

    from chipfit.data.dataset import Dataset
    from chipfit.model import Model


def check_dataset(model: "Model", data: "Dataset", needs_answers: bool = True) -> None:
    expect(hasattr(data, "blocks"), "data", "a Dataset", data, TypeError)
    expect(len(data), "dataset", "some samples", 0)
    data.check_fits(model)
    expect(data.answers or not needs_answers, "dataset", "labels or targets", None)


def names_for(model: "Model", names: list[str]) -> list[str]:
    """The model's classes. If they have no names yet, those that this data would give them."""
    count = max(model.n_outputs, 2)
    if not model.naming.is_open:
        if not model.classes:
            raise ValueError(
                "targets given to fit or fit_scaling made this model a regression: it has no classes"
            )
        expect(len(model.classes) == count, "model.classes", f"{count} names", model.classes)
        return model.classes
    numbers = [str(index) for index in range(count)]
    if all(name in numbers for name in names):
        return numbers
    expect(len(names) <= count, "dataset", f"at most {count} classes", names)
    return list(names) + ["class " + number for number in numbers[len(names) :]]


def mapping(names: list[str], known: list[str], counts: "Sequence[int]") -> array:
    """Each name's index among the known ones. Those without samples need none."""
    for index, name in enumerate(names):
        if counts[index] and name not in known:
            raise ValueError(f"the model has no class {repr(name)}, only {known}: add it with add_class()")  # noqa: RUF010
    return array("i", [known.index(name) if name in known else 0 for name in names])


def adopt(model: "Model", classes: list[str] | None, data: "Dataset | None" = None) -> None:
    """A model keeps the names, and the way of cutting windows, of the first data that it learns from."""
    if model.naming.is_open:
        model.classes = classes
        model.forget_programs()
    for name in NOTES if data else ():
        if getattr(model, name) is None:
            setattr(model, name, getattr(data, name))
    if data and data.reading and data.reading.get("pixels"):
        # Images must come in the range that it last learnt them in.
        model.reading = dict(model.reading or {}, pixels=data.reading["pixels"])
