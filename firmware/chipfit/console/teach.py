"""The teaching console: a model learns from typed lines, or from a sensor, in any serial terminal."""

from array import array

from chipfit import TYPE_CHECKING, module
from chipfit.console import keyboard
from chipfit.console.lesson import MOST_VALUES_KEPT, Lesson
from chipfit.console.request import Request
from chipfit.memory import EarlyCollection, zeros
from chipfit.runtime.checks import expect, size_of
from chipfit.runtime.operations import holds_bytes
from chipfit.runtime.samples import floats

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from chipfit.model import Model
    from chipfit.runtime.samples import Sample
    from chipfit.signal.front_end import FrontEnd
    from chipfit.signal.pacing import Read
    from chipfit.signal.window import Window

_PROMPT = "teach> "
_BEHIND = "The samples have changed since it was trained: type train."
_UNKNOWN = "Unlike anything taught."
_LONGEST_LABEL = 64
# The square of a larger value, summed over a window, overflows float32.
_LARGEST = 1e15
_WITH_ARGUMENTS = ("learn", "predict", "load", "help", "samples", "rename", "relabel", "forget")
_WITHOUT = ("train", "watch", "undo", "status", "save", "reset", "purge")


def teach(
    model: "Model | str | Sequence[int] | None" = None, read: "Read | None" = None,
    rate_hz: float | None = None, window: "Window | None" = None, path: str = "model.cfit",
    commands: "Iterable[str] | None" = None, features: "FrontEnd | None" = None,
) -> "Model | None":  # fmt: skip
    """Serves the console until `quit`, and returns the model; None if nothing has been trained.

    `model` is a model, which is then taught in place, or the kind to make, "auto" or a list of hidden sizes.
    `features` is its front end. `read()` returns one reading, or a block of them. `commands` are lines to
    run in place of the keyboard's.
    """
    expect(read is None or callable(read), "read", "a function that returns a reading", read, TypeError)
    expect(not isinstance(commands, str), "commands", "a list of lines", commands, TypeError)
    with EarlyCollection():
        lesson = Lesson(Request(model, path, rate_hz, window, features))
        try:
            Console(lesson, read).serve(commands)
        finally:
            taught = lesson.hand_back()
    return taught


class Console:
    _own_window: "tuple[tuple, Window] | None" = None

    def __init__(self, lesson: Lesson, read: "Read | None" = None) -> None:
        self.lesson, self.read = lesson, read

    def serve(self, commands: "Iterable[str] | None" = None) -> None:
        lesson = self.lesson
        if self.read:
            self.window()
        if lesson.is_trained() or lesson.store.rows:
            self.status()
        if commands is None:
            self._serve_keyboard()
        for line in commands or ():
            print(_PROMPT + line)
            if not self.run(line):
                break
        if lesson.is_trained() and not lesson.is_saved:
            print(f"The model is not saved. Its samples are, in {lesson.store.folder}.")

    def _serve_keyboard(self) -> None:
        keys = keyboard.Keyboard()
        print("Teach with learn, then train and predict. Type help for more, or quit.")
        # Ctrl-C at an empty prompt passes through, since that is how mpremote stops a main.py.
        while (line := keys.line(_PROMPT)) is not None:
            if not line.strip():
                continue
            try:
                if not self.run(line.decode()):
                    break
            except KeyboardInterrupt:
                keys.discard()
                print("Stopped.")
            except UnicodeError:
                print("Error: that line is not UTF-8.")
            except MemoryError as error:
                print(f"Error: out of memory ({error}).")
            except OSError as error:
                print("Error: the flash is full." if error.errno == 28 else f"Error: OSError {error}.")
            except (ValueError, TypeError) as error:
                print(f"Error: {error}.")

    def run(self, line: str) -> bool:
        """False if the line asks to leave."""
        if line.strip()[:1] in ("", "#"):
            return True
        word, rest = keyboard.first_word(line)
        command = word.lower()
        if command in ("quit", "exit"):
            return False
        takes_arguments = command in _WITH_ARGUMENTS
        if not (takes_arguments or command in _WITHOUT):
            raise ValueError(f"there is no command '{word[:20]}'; help lists them")
        if rest and not takes_arguments:
            raise ValueError(f"{command} takes nothing after it")
        # Mending and help take no memory until they are asked for.
        owner = self if hasattr(self, command) else module("console.mending").Mender(self.lesson)
        getattr(owner, command)(*[rest] if takes_arguments else [])
        return True

    def _signal_shape(self) -> tuple[int, ...] | None:
        model = self.lesson.model
        return model.input_shape if model and model.is_signal else None

    def _typed(self, text: str) -> "list[float] | list[list[float]]":
        """Values; or for a signal, readings with semicolons between them."""
        channels, length = self._signal_shape() or (1, 0)
        if channels == 1:
            return keyboard.numbers(text)
        readings = [keyboard.numbers(part) for part in text.rstrip("; ").split(";")]
        if len(readings) != length or any(len(reading) != channels for reading in readings):
            raise ValueError(f"expected {length} readings of {channels} values, with ; between readings")
        return readings

    def sensed(self) -> "Iterator[Sample]":
        from chipfit.signal.pacing import samples

        read, model = self._sensor(), self.lesson.model
        if model and model.features and model.features.kind in ("mfcc", "frames"):
            # Its tables are made now, or the first sample would have to wait for them.
            model.features.record(zeros(model.n_features))
        _announce(window := self.window())
        return samples(read, self.lesson.rate_hz(), window)

    def _sensor(self) -> "Read":
        if not self.read:
            raise ValueError("the values are missing, and there is no sensor to take them from")
        return self.read

    def window(self) -> "Window | None":
        """Made early and kept, as a second of sound needs a block of memory that may not be found later."""
        given, model = self.lesson.request.window, self.lesson.model
        if given or not (model and model.is_signal):
            return given
        cut = (model.input_shape, model.hop, model.trigger, model.trigger_db)
        if not self._own_window or self._own_window[0] != cut:
            self._own_window = None
            self._own_window = (cut, model.window())
        return self._own_window[1]

    def _flat(self, x: "Sample") -> array:
        model, shape = self.lesson.model, self.lesson.shape()
        values = model.sample(x) if model else floats(x, shape[0] if shape else None)
        if not values:
            raise ValueError("expected some values, got none")
        # A long window is spared this: it is checked as it fills, and its front end checks it again.
        # So are a frame's bytes, which are all in range.
        if not (holds_bytes(x) or (hasattr(x, "push") and len(values) > MOST_VALUES_KEPT)):
            _check_range(values)
        return values

    def learn(self, text: str) -> None:
        name, rest = keyboard.first_word(text)
        lesson = self.lesson
        is_value = "." in name and keyboard.number(name) is not None and not text.startswith('"')
        if not name.strip() or (is_value and name not in lesson.classes()):
            raise ValueError("the label comes first, as in: learn apple 150 7.5")
        check_label(name)
        count = keyboard.repeats(rest)
        samples = self.sensed() if count else iter((self._typed(rest),))
        for _ in range(count or 1):
            self.keep(name, self._flat(next(samples)))

    def keep(self, name: str, values: array) -> None:
        news = " (a new class)" if name not in self.lesson.classes() else ""
        self.lesson.learn(name, values)
        print(f"{name}: {counted(self.lesson.store.count(name), 'sample')}{news}")

    def train(self) -> None:
        lesson = self.lesson
        right, count, model = lesson.train(), len(lesson.store), lesson.model
        if lesson.searches:
            print(f"Chose: {model.title()}{', on ' + model.features.kind if model.features else ''}.")
        is_refined = getattr(model, "refined", False)
        print(
            f"Trained{' and refined' * is_refined}: it gets {right} of its {counted(count, 'sample')} right."
        )
        has_few = any(lesson.store.count(name) < 5 for name in lesson.classes())
        if hasattr(model, "refine") and has_few and not is_refined and right < count:
            print("With 5 samples of every class it may be refined, which is more accurate.")
        if model.remark:
            print(model.remark)

    def _need_model(self) -> None:
        if not self.lesson.is_trained():
            self.train()
        elif self.lesson.is_behind():
            print(_BEHIND)

    def _answer(self, x: "Sample") -> str:
        model = self.lesson.model
        name = model.classify(x)
        return name or f"Unlike anything taught (the nearest is {(model.classes or ())[model.predict(x)]})."

    def predict(self, text: str) -> None:
        self._need_model()
        print(self._answer(self._typed(text) if text else next(self.sensed())))

    def watch(self) -> None:
        self._need_model()
        read, window = self._sensor(), self.window()
        monitor = self.lesson.model.monitor(window=window, unknown=_UNKNOWN)
        _announce(window)
        for name in monitor.watch(read):
            print(name)

    def status(self) -> None:
        lesson, model, store = self.lesson, self.lesson.model, self.lesson.store
        text = lesson.title()
        if shape := self._signal_shape():
            text += f", {counted(shape[0], 'channel')} by {shape[1]} readings"
        elif shape := lesson.shape():
            text += ", " + counted(size_of(shape), "value")
        if model and model.features and model.features.kind not in ("summary", "frames"):
            text += ", through " + model.features.kind
        if model and model.columns:
            text += f" ({', '.join(model.columns[:8])}{', ...' if len(model.columns) > 8 else ''})"
        if rate_hz := lesson.rate_hz():
            text += f" at {rate_hz:g} Hz"
        if not lesson.is_trained():
            print(text + ": not trained.")
        else:
            print(text + ": trained, " + (f"saved as {store.path}." if lesson.is_saved else "not saved."))
        for name in lesson.classes():
            print(f"  {name}: {counted(store.count(name), 'sample')}")
        if lesson.is_trained() and lesson.is_behind():
            print(_BEHIND)
        if numbers := store.backups():
            print("Backups: " + ", ".join(str(number) for number in numbers))

    def save(self) -> None:
        lesson = self.lesson
        if lesson.is_behind() or not lesson.is_trained():
            self.train()
        if backup := lesson.save():
            print(f"What {lesson.store.path} held is now backup {backup}.")
        print(f"Saved {lesson.store.path}.")

    def load(self, text: str) -> None:
        store, backups = self.lesson.store, self.lesson.store.backups()
        if text and not (text.isdigit() and int(text) in backups):
            raise ValueError(f"there is no backup '{text[:20]}'; status lists them")
        number = int(text) if text else None
        if not (text or store.has_model()):
            if not backups:
                raise ValueError(f"nothing is saved as {store.path}")
            number = backups[-1]
        if backup := self.lesson.load(number):
            print(f"What was here is now backup {backup}.")
        self.status()

    def reset(self) -> None:
        backup = self.lesson.reset()
        print("Starting again." + (f" To go back, type load {backup}." if backup else ""))

    def purge(self) -> None:
        numbers = self.lesson.store.backups()
        for number in numbers:
            self.lesson.store.delete_backup(number)
        print(f"Deleted {counted(len(numbers), 'backup')}.")

    def help(self, _: str) -> None:
        print(module("console.help").COMMANDS)


def check_label(name: str) -> None:
    if len(name) > _LONGEST_LABEL or min(name) < " ":
        raise ValueError(f"a label is at most {_LONGEST_LABEL} printable characters")


def _announce(window: "Window | None") -> None:
    if window:
        waits_for = "sound" if window.trigger_db else "movement" if window.trigger else ""
        print(f"Waiting for {waits_for}." if waits_for else "Reading.")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _check_range(values: array) -> None:
    # A NaN may hide from min and max, but not from the sum.
    if min(values) > -_LARGEST and max(values) < _LARGEST and abs(sum(values)) < 1e30:
        return
    for value in values:
        if not -_LARGEST < value < _LARGEST:
            raise ValueError(f"expected finite values below {_LARGEST:g}, got {value:g}")
