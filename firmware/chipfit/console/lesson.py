"""A model and the samples that it is taught from.

Training always starts again from the base, the model as it was before the samples. So no sample counts
twice, whatever was saved when.
"""

from array import array

from chipfit import TYPE_CHECKING, class_of, module
from chipfit.console.designs import (
    CUTTING,
    DEFAULT_RECIPE,
    design,
    fill_notes,
    fingerprints,
    front_end_design,
    is_blank,
    known_classes,
    recipe_of,
    unfitted,
)
from chipfit.console.request import Request
from chipfit.console.store import NO_SAMPLES, Store
from chipfit.memory import HAS_SMALL_HEAP, zeros
from chipfit.runtime.checks import MOST_CLASSES, whole

if TYPE_CHECKING:
    from chipfit.model import Model

# Seconds of sound would soon fill the flash, so of a sample with more values only the features are kept.
MOST_VALUES_KEPT = 4096
_TRAINING = "console.training"


class Lesson:
    # None until it is needed, and the shape of a sample is known. It is then made by the recipe.
    model: "Model" = None  # type: ignore
    # The name of its base in the store, once that is there; and the stamp of the samples it was trained on.
    _base: str | None = None
    _stamp = NO_SAMPLES
    # The base of the saved model, if that was made here.
    _saved_base: str | None = None
    is_saved = False

    def __init__(self, request: Request) -> None:
        self.request, self.store = request, Store(request.path)
        self._recipe, self.searches = request.default_recipe(), request.searches
        is_shaped = request.model or request.window or request.features or self._recipe[0] == "spotter"
        if is_shaped or self.store.rows or self.store.has_model():
            self._open(request)

    def title(self) -> str:
        if self.searches:
            return "Best of a search"
        return self.model.title() if self.model else class_of(self._recipe[0]).__name__

    def classes(self) -> list[str]:
        known = known_classes(self.model) if self.model else []
        return known + [name for name in self.store.names if name not in known]

    def shape(self) -> tuple[int, ...] | None:
        """Of a sample, if that is known yet."""
        return self.model.input_shape if self.model else self.store.shape

    def rate_hz(self) -> float | None:
        return self.model.rate_hz if self.model else self.request.rate_hz

    def is_trained(self) -> bool:
        return bool(self.model) and self.model.is_trained()

    def is_behind(self) -> bool:
        """Whether samples have come or gone since it was trained."""
        return self._stamp != self.store.stamp()

    def _saved(self) -> "Model | None":
        store = self.store
        try:
            saved = self.request.load(store.path) if store.has_model() else None
        except ValueError as error:
            if not store.rows:
                raise
            print(f"Going on from the samples alone: {error}.")
            return None
        if saved and store.shape not in (None, saved.input_shape):
            print(f"The samples do not fit {store.path}: they are now backup {store.back_up(model=False)}.")
        return saved

    def _open(self, request: Request) -> None:
        """Goes on from what is stored, as far as that agrees with the request."""
        store, saved, model = self.store, self._saved(), request.model
        base, stamp = self._origin(saved) if saved else store.origin()
        stored = saved or (self.request.load(f"{store.folder}/{base}") if base and store.rows else None)
        is_searched = bool(stored and base and base.startswith("auto"))
        shape = stored.input_shape if stored else store.shape
        if model:
            request.require_shape(model.input_shape, shape)
            model = stored if stored and not is_searched and self._carries_on(stored, model) else model
        elif stored and request.is_met_by(stored, is_searched):
            model = stored
        if stored and (model is stored or not request.recipe):
            self._recipe, self.searches = DEFAULT_RECIPE if is_searched else recipe_of(stored), is_searched
        model = model or request.blank(self._recipe, shape, stored and stored.features)
        if model:
            if stored and is_blank(model):
                fill_notes(model, stored)
            self.request.settle_signal(model, stored if store.rows else None)
            if store.front_end not in (None, front_end_design(model.features)):
                request.refuse("through another front end, and only its features were kept")
        self.model = model  # type: ignore
        self.is_saved, self._saved_base = bool(saved) and model is saved, base if saved else None
        if model and not is_blank(model):
            self._base, self._stamp = (base, stamp) if model is saved else self._origin(model)
        else:
            self._base, self._stamp = base if model and model is stored and not saved else None, NO_SAMPLES

    def _origin(self, model: "Model") -> tuple[str | None, str]:
        return self.store.origin(*fingerprints(model))

    def _carries_on(self, stored: "Model", given: "Model") -> bool:
        """A main.py passes the same model at every boot, and must find what has been taught since."""
        if is_blank(given):
            return design(stored) == design(given)
        base, stamp = self._origin(stored)
        return base is not None and self._origin(given) in ((base, NO_SAMPLES), (base, stamp))

    def _make_model(self, shape: tuple[int, ...] | None) -> None:
        if not self.model and (model := self.request.blank(self._recipe, shape)):
            self.request.settle_signal(model)
            self.model = model

    def _stored_base(self) -> str:
        if not self._base:
            base = self.store.new_base("auto" if self.searches else "base")
            self.model.save(f"{self.store.folder}/{base}")
            self.store.note_origin(fingerprints(self.model)[0], base, NO_SAMPLES)
            self._base = base
        return self._base

    def copy_of_base(self) -> "Model":
        base, model = self.request.load(f"{self.store.folder}/{self._stored_base()}"), self.model
        for name in CUTTING:
            setattr(base, name, getattr(model, name))
        if model.features and model.features.kind == "backbone":
            # One copy of its weights is enough.
            base.set_front_end(model.features)
        return base

    def learn(self, name: str, values: array) -> None:
        """Keeps a flat sample."""
        store, front_end = self.store, None
        # The samples alone say how to make the default model, so that one can wait until it is trained.
        if self._recipe != DEFAULT_RECIPE or self.searches or self.request.rate_hz:
            self._make_model((len(values),))
        self.admit(name)
        if self.model:
            values, front_end = self._prepare(values)
        store.append(name, values, self.shape() or (len(values),), front_end)

    def admit(self, name: str) -> None:
        """A class that the model cannot take is refused now, not at every later training."""
        names, model = self.store.names, self.model
        if name not in names:
            whole("classes", len(self.classes()) + 1, 1, MOST_CLASSES)
        if model and not (self.searches or model.learns_by_sample or (name in names and self._base)):
            module(_TRAINING).name_classes(self.copy_of_base(), [x for x in names if x != name] + [name])

    def _prepare(self, values: array) -> tuple[array, str | None]:
        """Stores the base. Gives what is kept of a sample, and the front end that made that, if one did."""
        store, features = self.store, self.model.features
        self._stored_base()
        is_costly = features and (
            features.kind in ("mfcc", "frames", "backbone") or len(values) > MOST_VALUES_KEPT
        )
        if features and (store.n_features if store.rows else is_costly and not type(features).needs_fitting):
            extracted = features.of_flat(values, zeros(features.n_features))
            return extracted, store.front_end or front_end_design(features)
        # A long window holds whole numbers.
        return array("f", iter(values)) if len(values) > MOST_VALUES_KEPT else values, None

    def train(self) -> int:
        """Returns how many of the samples it then gets right."""
        store = self.store
        if not (len(store) or self.is_behind()) and len(self.classes()) > 1:
            raise ValueError("there are no samples to train on: use learn")
        if len(store.names) > 1:
            self._make_model(store.shape)
        if self.model and self.model.features:
            self.model.forget_programs()
            self.model.features.release()
        if len(store.names) > 1 and HAS_SMALL_HEAP and self.is_trained():
            # There is no room for two trained models. The base and the samples can give the last one again.
            self.model, self._stamp, self.is_saved = self.copy_of_base(), NO_SAMPLES, False
        model, right = self.model and self.copy_of_base(), 0
        if not model or (is_blank(model) and len(store.names) < (1 if model.kind == "spotter" else 2)):
            is_spotter = self._recipe[0] == "spotter"
            raise ValueError("learn a word first" if is_spotter else "learn samples of two classes first")
        if len(store):
            is_chosen = self.request.features or (model.features and model.features.kind != "summary")
            model, right = module(_TRAINING).trained(model, store, self.searches, bool(is_chosen))
        stamp = store.stamp()
        store.note_origin(fingerprints(model)[0], self._stored_base(), stamp)
        self.model, self._stamp, self.is_saved = model, stamp, False
        return right

    def save(self) -> int | None:
        """Returns the number of the backup that it made, if the file held a model from elsewhere."""
        store, base = self.store, self._stored_base()
        backup = store.back_up(samples=False) if self._saved_base != base else None
        fingerprint = fingerprints(self.model)[0]
        if not store.origin(fingerprint)[0]:
            store.note_origin(fingerprint, base, self._stamp)
        self.model.save(store.path)
        self.is_saved, self._saved_base = True, base
        return backup

    def load(self, number: int | None) -> int | None:
        """The saved model, or a backup. Returns the number of the backup that it made in turn."""
        backup, request = None, self.request
        if number is not None:
            backup = self.reset()
            self.store.restore(number)
        self._open(Request(None, request.path, request.rate_hz, request.window))
        return backup

    def reset(self) -> int | None:
        """Returns the number of the backup that it made."""
        # A search starts again without the front end that it chose.
        model = self.copy_of_base() if self.searches and self._base else self.model
        backup = self.store.back_up()
        self.start_afresh(model)
        self._saved_base = None
        return backup

    def start_afresh(self, old: "Model | None") -> None:
        """The shape of a sample is open again, unless a given model, a window or a front end settles it."""
        self.model, self._base, self._stamp, self.is_saved = None, None, NO_SAMPLES, False  # type: ignore
        if old and (self.request.model or old.is_signal or old.features):
            features = unfitted(old.features)
            if old.kind == class_of(self._recipe[0]).kind:
                self.model = old.blank_copy(features)
            else:
                self.model = self.request.blank(self._recipe, old.input_shape, features)  # type: ignore
            fill_notes(self.model, old)

    def hand_back(self) -> "Model | None":
        """The trained model, if there is one: in the caller's own object, if that is of the same kind."""
        given, model = self.request.model, self.model
        if given and model and model is not given and model.kind == given.kind:
            for name in [name for name in given.__dict__ if name not in model.__dict__]:
                delattr(given, name)
            for name, value in model.__dict__.items():
                setattr(given, name, value)
            given.forget_programs()
            model = given
        return model if self.is_trained() else None
