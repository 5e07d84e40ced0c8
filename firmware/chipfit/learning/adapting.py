"""What every kind does first when it adapts: it checks the data, and makes room for new classes."""

from chipfit import TYPE_CHECKING
from chipfit.learning.matching import check_dataset
from chipfit.runtime.checks import bad_setting, expect

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.model import Model


def check(model: "Model", data: "Dataset") -> None:
    check_dataset(model, data)
    if model.classes:
        expect(data.has_labels(), "dataset", "labels", "targets")
    else:
        expect(data.n_targets == model.n_outputs, "dataset", f"{model.n_outputs} targets", data.n_targets)
    data.check_values()


def present(data: "Dataset") -> list[str]:
    """The classes that it has samples of."""
    return [name for name, count in zip(data.classes, data.counts()) if count]


def lacking(model: "Model", data: "Dataset") -> list[str]:
    """The classes that the model has learnt, and that the data has no samples of."""
    names = present(data)
    return [x for place, x in enumerate(model.classes or ()) if x not in names and _is_taught(model, place)]


def would_forget(names: list[str]) -> ValueError:
    return bad_setting(
        "allow_forgetting",
        f"this model keeps no trace of its samples, so training would make it forget {', '.join(names)}: "
        "add some of each, or train with allow_forgetting=True",
    )


def add_classes(model: "Model", data: "Dataset") -> None:
    """New names claim the outputs that have none, and then add more."""
    names, classes = present(data), list(model.classes or ())
    unnamed = [place for place, name in enumerate(classes) if name == f"class {place}" and name not in names]
    spare = [place for place in unnamed if not _is_taught(model, place)]
    new = [name for name in names if name not in classes]
    for place, name in zip(spare, new):
        classes[place] = name
        model.classes = classes
    for name in new[len(spare) :]:
        model.add_class(name)  # type: ignore


def _is_taught(model: "Model", place: int) -> bool:
    if model.decliner:
        return model.decliner.clusters.samples(place) > 0
    return (model.classes or ())[place] != f"class {place}"
