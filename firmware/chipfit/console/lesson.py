"""A model and the samples that it is taught from.

Training always starts again from the base, the model as it was before the samples. So no sample counts
twice, whatever was saved when; and unless memory is short, an interrupted training leaves the last model be.
"""

import gc
from array import array

from chipfit import TYPE_CHECKING
from chipfit.console import kinds
from chipfit.console.request import Request
from chipfit.console.store import NO_SAMPLES, Store
from chipfit.runtime.checks import MOST_CLASSES, whole

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from chipfit.console.kinds import Classifier, Kind
    from chipfit.model import Model

    Result = TypeVar("Result")

# Seconds of sound would soon fill the flash, so of a sample with more values only the features are kept.
MOST_VALUES_KEPT = 4096
# With less of the heap free, the code that trains or saves is let go afterwards.
_AMPLE_BYTES = 110_000


def _is_short() -> bool:
    gc.collect()
    return gc.mem_free() < _AMPLE_BYTES


def _briefly(work: "Callable[[], Result]") -> "Result":
    """Code that stayed would come to lie in the gaps that the next training needs for its arrays."""
    if not _is_short():
        return work()
    from chipfit.model_search.forgetting import TemporaryModules

    with TemporaryModules():
        return work()


def _trained(
    base: "Classifier", store: Store, searches: bool, keeps_front_end: bool
) -> "tuple[Classifier, int]":
    from chipfit.console.training import train

    return train(base, store, searches, keeps_front_end)


class Lesson:
    # None until it is needed, and the shape of a sample is known.
    model: "Classifier" = None  # type: ignore
    # The name of its base in the store, once that is there; and the stamp of the samples it was trained on.
    _base: str | None = None
    _stamp = NO_SAMPLES
    # The base of the saved model, if that was made here.
    _saved_base: str | None = None
    is_saved = False

    def __init__(self, request: Request) -> None:
        self.request, self.store = request, Store(request.path)
        self.kind: Kind = "sefr" if request.kind is None else request.kind
        if request.model or request.window or request.features or len(self.store) or self.store.has_model():
            self._open(request)

    def classes(self) -> list[str]:
        known = kinds.known_classes(self.model) if self.model else []
        return known + [name for name in self.store.names if name not in known]

    def shape(self) -> tuple[int, ...] | None:
        """Of a sample, if that is known yet."""
        return self.model.input_shape if self.model else self.store.shape

    def is_trained(self) -> bool:
        return bool(self.model) and kinds.is_trained(self.model)

    def is_behind(self) -> bool:
        """Whether samples have come or gone since it was trained."""
        return self._stamp != self.store.stamp()

    def _saved(self) -> "Classifier | None":
        store = self.store
        try:
            saved = self.request.load(store.path) if store.has_model() else None
        except ValueError as error:
            if not len(store):
                raise
            print(f"Going on from the samples alone: {error}.")
            return None
        if saved and store.shape not in (None, saved.input_shape):
            print(f"The samples do not fit {store.path}: they are now backup {self._back_up(model=False)}.")
        return saved

    def _open(self, request: Request) -> None:
        """Goes on from what is stored, as far as that agrees with the request."""
        store, saved, given = self.store, self._saved(), request.model
        base = self._origin(saved)[0] if saved else store.origin()[0]
        stored = saved or (self.request.load(f"{store.folder}/{base}") if base and len(store) else None)
        is_searched = bool(stored and base and base.startswith("auto"))
        shape = stored.input_shape if stored else store.shape
        if given:
            request.require_shape(given.input_shape, shape)
            model = stored if stored and not is_searched and self._carries_on(stored, given) else given
        elif stored and request.is_met_by(stored, is_searched):
            model = stored
        else:
            model = None
        if stored and (model is stored or request.kind is None):
            self.kind = "auto" if is_searched else kinds.kind_of(stored)
        model = model or request.blank(self.kind, shape, kinds.unfitted(stored.features) if stored else None)
        if model:
            if stored and kinds.is_blank(model):
                kinds.fill_notes(model, stored)
            self.request.settle_signal(model, stored if len(store) else None)
            if store.front_end not in (None, kinds.front_end_design(model.features)):
                request.refuse("through another front end, and only its features were kept")
        self._take(model)
        self.is_saved, self._saved_base = bool(saved) and model is saved, base if saved else None
        if model and not kinds.is_blank(model):
            self._base, self._stamp = self._origin(model)
        else:
            self._base, self._stamp = base if model and model is stored and not saved else None, NO_SAMPLES

    def _take(self, model: "Classifier | None") -> None:
        self.model = model  # type: ignore
        if model and self.kind == "mlp":
            self.kind = kinds.kind_of(model)

    def _origin(self, model: "Classifier") -> tuple[str | None, str]:
        return self.store.origin(*kinds.fingerprints(model))

    def _carries_on(self, stored: "Classifier", given: "Classifier") -> bool:
        """A main.py passes the same model at every boot, and must find what has been taught since."""
        if kinds.is_blank(given):
            return kinds.design(stored) == kinds.design(given)
        base, stamp = self._origin(stored)
        return base is not None and self._origin(given) in ((base, NO_SAMPLES), (base, stamp))

    def _make_model(self, shape: tuple[int, ...] | None) -> None:
        if not self.model and (model := self.request.blank(self.kind, shape, None)):
            self.request.settle_signal(model)
            self._take(model)

    def _stored_base(self) -> str:
        if not self._base:
            base = self.store.new_base("auto" if self.kind == "auto" else "base")
            _briefly(lambda: self.model.save(f"{self.store.folder}/{base}"))
            self.store.note_origin(kinds.fingerprints(self.model)[0], base, NO_SAMPLES)
            self._base = base
        return self._base

    def _copy_of_base(self) -> "Classifier":
        path, model = f"{self.store.folder}/{self._stored_base()}", self.model
        base = self.request.load(path)
        for name in kinds.CUTTING:
            setattr(base, name, getattr(model, name))
        if model.features and model.features.kind == "backbone":
            # One copy of its weights is enough.
            base.set_front_end(model.features)
        return base

    def learn(self, name: str, values: array) -> None:
        """Keeps a flat sample."""
        store, front_end = self.store, None
        if name not in store.names:
            whole("classes", len(self.classes()) + 1, 1, MOST_CLASSES)
        # From nothing but samples the console makes a SEFR, so that one can wait until it is trained.
        if self.model or self.kind != "sefr" or self.request.rate_hz:
            values, front_end = self._prepare(name, values)
        store.append(name, values, self.shape() or (len(values),), front_end)

    def _prepare(self, name: str, values: array) -> tuple[array, str | None]:
        """Stores the base. Gives what is kept of a sample, and the front end that made that, if one did."""
        self._make_model((len(values),))
        store, features = self.store, self.model.features
        if self.kind not in ("sefr", "lda", "auto") and (name not in store.names or not self._base):
            # A class that the model cannot take is refused now, not at every later training.
            kinds.name_classes(self._copy_of_base(), [x for x in store.names if x != name] + [name])
        self._stored_base()
        is_costly = features and (features.kind in ("mfcc", "backbone") or len(values) > MOST_VALUES_KEPT)
        if features and (store.n_features if len(store) else is_costly and not type(features).needs_fitting):
            extracted = features.of_flat(values, array("f", bytes(4 * features.n_features)))
            return extracted, store.front_end or kinds.front_end_design(features)
        # A long window holds whole numbers.
        return array("f", iter(values)) if len(values) > MOST_VALUES_KEPT else values, None

    def undo(self) -> str:
        if not len(self.store):
            raise ValueError("there is no sample to take back")
        name, model = self.store.pop(), self.model
        if model and not (len(self.store) or self.request.model) and kinds.is_blank(model):
            # The first sample may have had the wrong number of values.
            self._start_afresh(model)
        return name

    def train(self) -> int:
        """Returns how many of the samples it then gets right."""
        store = self.store
        if not (len(store) or self.is_behind()) and len(self.classes()) > 1:
            raise ValueError("there are no samples to train on: use learn")
        if len(store.names) > 1:
            self._make_model(store.shape)
        model, right = self.model and self._copy_of_base(), 0
        if not model or (kinds.is_blank(model) and len(store.names) < 2):
            raise ValueError("learn samples of two classes first")
        if len(store) and _is_short():
            # The last model and its front end's tables make way. The same base will give it again.
            self.model, self._stamp, self.is_saved = self._copy_of_base(), NO_SAMPLES, False
        if len(store):
            is_chosen = self.request.features or (model.features and model.features.kind != "summary")
            arguments = (model, store, self.kind == "auto", bool(is_chosen))
            # A search loads the classes of the model that it finds, and those have to stay.
            model, right = (
                _trained(*arguments) if self.kind == "auto" else _briefly(lambda: _trained(*arguments))
            )
        stamp = store.stamp()
        store.note_origin(kinds.fingerprints(model)[0], self._stored_base(), stamp)
        self.model, self._stamp, self.is_saved = model, stamp, False
        return right

    def save(self) -> int | None:
        """Returns the number of the backup that it made, if the file held a model from elsewhere."""
        store, base = self.store, self._stored_base()
        backup = self._back_up(samples=False) if self._saved_base != base else None
        fingerprint = kinds.fingerprints(self.model)[0]
        if not store.origin(fingerprint)[0]:
            store.note_origin(fingerprint, base, self._stamp)
        _briefly(lambda: self.model.save(store.path))
        self.is_saved, self._saved_base = True, base
        return backup

    def _back_up(self, model: bool = True, samples: bool = True) -> int | None:
        from chipfit.console import backups

        return backups.make(self.store, model, samples)

    def load(self, number: int | None) -> int | None:
        """The saved model, or a backup. Returns the number of the backup that it made in turn."""
        from chipfit.console import backups

        backup, request = None, self.request
        if number is not None:
            backup = self.reset()
            backups.restore(self.store, number)
        self._open(Request(None, request.path, request.rate_hz, request.window))
        return backup

    def reset(self) -> int | None:
        """Returns the number of the backup that it made."""
        # A search starts again without the front end that it chose.
        model = self._copy_of_base() if self.kind == "auto" and self._base else self.model
        backup = self._back_up()
        self._start_afresh(model)
        self._saved_base = None
        return backup

    def _start_afresh(self, model: "Classifier") -> None:
        self._take(None)
        self._base, self._stamp, self.is_saved = None, NO_SAMPLES, False
        self.kind = "sefr" if self.kind == "int8" else self.kind
        if model and (self.request.model or model.is_signal or model.features):
            self.model = kinds.blank_like(model, self.kind)

    def hand_back(self) -> "Model | None":
        """The trained model, if there is one: in the caller's own object, if that is of the same kind."""
        given, model = self.request.model, self.model
        if given and model and model is not given and model.kind == given.kind:
            kinds.take_over(given, model)
            model = given
        return model if self.is_trained() else None
