"""A model and the samples that it is taught from.

Training always starts again from the base, the model as it was before the samples. So no sample counts
twice, whatever was saved when, and an interrupted training leaves the last model as it was.
"""

import gc
from array import array

import chipfit
from chipfit import TYPE_CHECKING
from chipfit.checks import expect
from chipfit.train.console import kinds
from chipfit.train.console.store import Store, exists

if TYPE_CHECKING:
    from typing import Any


class Lesson:
    # None until the shape of a sample is known.
    model: "Any" = None
    # Whether the store holds this model's base; and the stamp of the samples that it was trained on.
    _has_base = False
    _stamp = "0"
    is_saved = False

    def __init__(self, wanted: "Any", path: str, rate_hz: float | None = None, window: "Any" = None) -> None:
        self.store, self.rate_hz, self.window = Store(str(path)), rate_hz, window
        folder = self.store.path.rpartition("/")[0]
        expect(not folder or exists(folder), "path", "one in a folder that exists", path)
        self._given = wanted if hasattr(wanted, "save") else None
        if self._given:
            kinds.check_teachable(wanted)
        elif wanted is not None:
            wanted = kinds.checked_kind(wanted)
        self._layers = kinds.own_layers(self._given)
        self._kind = kinds.kind_of(wanted) if self._given else "sefr" if wanted is None else wanted
        self._resume(wanted)

    @property
    def shape(self) -> tuple | None:
        return self.model.input_shape if self.model else self.window and self.window.shape

    @property
    def kind(self) -> "Any":
        return kinds.kind_of(self.model) if self.model else self._kind

    def classes(self) -> list[str]:
        known = kinds.known_classes(self.model)
        return known + [name for name in self.store.names if name not in known]

    def is_trained(self) -> bool:
        return kinds.is_trained(self.model)

    def is_behind(self) -> bool:
        """Whether samples have come or gone since it was trained."""
        return self._stamp != self.store.stamp()

    def _load(self, path: str) -> "Any":
        model = chipfit.load(path, self._layers)
        kinds.check_teachable(model)
        return model

    def _saved(self) -> "Any":
        store = self.store
        try:
            return self._load(store.path) if exists(store.path) else None
        except ValueError as error:
            if not len(store):
                raise
            print(f"Going on from the samples alone: {error}.")
            return None

    def _resume(self, wanted: "Any") -> None:
        """Goes on from what is stored, as far as that agrees with the model or the kind that is wanted."""
        store, saved = self.store, self._saved()
        if saved and store.shape not in (None, saved.input_shape):
            print(
                f"The samples do not fit {store.path}, so they are now backup {store.back_up(model=False)}."
            )
        stamps = store.models()
        stored = saved or (self._load(store.base) if stamps else None)
        if stored and not saved and not len(store) and kinds.is_blank(stored):
            stored = None
        shape = stored.input_shape if stored else store.shape
        if wanted is None:
            resumes = True
        elif wanted is not self._given:
            resumes = stored and kinds.is_of_kind(stored, wanted)
        else:
            self._require_shape(wanted.input_shape, shape)
            if kinds.is_blank(wanted):
                resumes = stored and kinds.design(stored) == kinds.design(wanted)
            else:
                resumes = stored and all(kinds.fingerprint(x) in stamps for x in (wanted, stored))
        if stored and resumes:
            model = stored
        elif wanted is not None and wanted is self._given:
            model = wanted
        else:
            model = shape and kinds.make(self._kind, shape)
        if model:
            self._settle_signal(model, stored)
        stamp = None
        if model and (model is stored or not kinds.is_blank(model)):
            stamp = stamps.get(kinds.fingerprint(model))
        self.model, self.is_saved = model, bool(saved) and model is saved
        self._has_base, self._stamp = stamp is not None, stamp or "0"

    def _require_shape(self, shape: tuple, stored: tuple | None) -> None:
        if stored not in (None, shape):
            raise ValueError(
                f"{self.store.path} was taught samples of shape {stored}, not {shape}: "
                "give another path, or call teach() with that path alone and type reset"
            )

    def _settle_signal(self, model: "Any", stored: "Any" = None) -> None:
        """The rate and the window are those asked for, or else those that the model or its samples had."""
        if stored and model is not stored and kinds.is_blank(model):
            for name in ("columns", "rate_hz", "hop", "trigger"):
                setattr(model, name, getattr(model, name) or getattr(stored, name))
        if self.window:
            if model is not self._given:
                self._require_shape(self.window.shape, model.input_shape)
            fits = model.is_signal and model.input_shape == self.window.shape
            expect(fits, "model", f"one with features=Features{self.window.shape}", model.input_shape)
        for earlier in (model, stored if len(self.store) else None) if self.rate_hz else ():
            if earlier and earlier.is_signal and earlier.rate_hz:
                is_same = abs(earlier.rate_hz / self.rate_hz - 1) < 1e-3
                expect(
                    is_same, "rate_hz", f"{earlier.rate_hz:g}, at which the model was taught", self.rate_hz
                )
        model.rate_hz = self.rate_hz or model.rate_hz
        if self.window:
            model.hop, model.trigger = self.window.hop, self.window.trigger

    def _base(self) -> "Any":
        """A copy, which may be changed."""
        if not self._has_base:
            self.store.set_base(self.model, kinds.fingerprint(self.model))
            self._has_base = True
        gc.collect()
        base = self._load(self.store.base)
        base.rate_hz, base.hop, base.trigger = self.model.rate_hz, self.model.hop, self.model.trigger
        return base

    def learn(self, name: str, values: array) -> None:
        if not self.model:
            model = kinds.make(self._kind, self.shape or (len(values),))
            self._settle_signal(model)
            self.model = model
        if name not in self.store.names or not self._has_base:
            # A class that the model cannot take is refused now, not at every later training.
            kinds.name_classes(self._base(), [x for x in self.store.names if x != name] + [name])
        self.store.append(name, values, self.model.input_shape)

    def undo(self) -> str:
        if not len(self.store):
            raise ValueError("there is no sample to take back")
        name = self.store.pop()
        if not len(self.store) and not self._given and kinds.is_blank(self.model) and not self.window:
            # The first sample may have had the wrong number of values.
            self._start_afresh()
        return name

    def train(self) -> int:
        """Returns how many of the samples it then gets right."""
        store, has_samples = self.store, len(self.store) > 0
        model = self._base() if self.model and (has_samples or self.is_behind()) else None
        if not model or (kinds.is_blank(model) and len(store.names) < 2):
            raise ValueError("learn samples of two classes first" if len(self.classes()) < 2 or has_samples
                             else "there are no samples to train on: use learn")  # fmt: skip
        right = 0
        if has_samples:
            data = store.dataset()
            kinds.fit(model, data)
            for best, label in zip(model.predict_batch(data), store.labels):
                right += model.classes[best] == store.names[label]
        self.is_saved = False
        self.model, self._stamp = model, store.stamp()
        return right

    def save(self) -> int | None:
        """Returns the number of the backup that it made, if the file held a model from elsewhere."""
        store, backup = self.store, None
        if not self._has_base:
            self._base()
        if exists(store.path) and not self._made_saved_file():
            backup = store.back_up(samples=False)
        store.note_model(kinds.fingerprint(self.model), self._stamp)
        self.model.save(store.path)
        self.is_saved = True
        return backup

    def _made_saved_file(self) -> bool:
        try:
            return kinds.fingerprint(self._load(self.store.path)) in self.store.models()
        except ValueError:
            return False

    def load(self, number: int | None) -> int | None:
        """The saved model, or a backup. Returns the number of the backup that it made in turn."""
        backup = None
        try:
            if number is not None:
                backup = self.store.back_up()
                self.store.restore(number)
        finally:
            self._reopen()
        return backup

    def reset(self) -> int | None:
        """Returns the number of the backup that it made."""
        try:
            backup = self.store.back_up()
        except BaseException:
            self._reopen()
            raise
        self._start_afresh()
        return backup

    def _reopen(self) -> None:
        self.store.refresh()
        try:
            self._resume(None)
        except ValueError:
            # The model in RAM is kept, though the samples may not be its own any more.
            self._has_base = self.is_saved = False
            raise

    def _start_afresh(self) -> None:
        model, self._kind = self.model, self.kind
        keeps_shape = model and (self._given or model.is_signal)
        self.model = kinds.blank_like(model) if keeps_shape else None
        self._has_base, self._stamp, self.is_saved = False, "0", False

    def hand_back(self) -> "Any":
        """The trained model, if there is one: in the caller's own object, if that is of the same kind."""
        given, model = self._given, self.model
        if given and model and model is not given and model.kind == given.kind:
            kinds.take_over(given, model)
            model = given
        return model if self.is_trained() else None
