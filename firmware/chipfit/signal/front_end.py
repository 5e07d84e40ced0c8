"""What stands before a model and turns its raw input into features."""

from array import array

from chipfit import TYPE_CHECKING, module
from chipfit.memory import ROOM, zeros
from chipfit.runtime.checks import expect, refusal, size_of, whole
from chipfit.runtime.program import WRONG_ARGUMENT, Given, Program, backend, core, load_kernels, run
from chipfit.runtime.samples import floats, signal

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from chipfit.data.dataset import Dataset
    from chipfit.model import Model
    from chipfit.network.model import Sequential
    from chipfit.runtime.program import Code
    from chipfit.runtime.samples import Sample

    # A dataset, or flat samples.
    Samples = Dataset | list[array] | tuple[array, ...]


class FrontEnd:
    """A subclass gives its kind, and says how its features are computed, in `record`."""

    # Its name in files and on the command line.
    kind = ""
    # Whether it takes a Window or rows of readings, with `shape` as (channels, length).
    is_signal = True
    # While this is so, whatever trains a model calls `fit` first.
    needs_fitting = False
    # Whether adding a constant to a sample changes nothing, so that it can take packed samples as they are.
    ignores_offset = False
    # Of a dataset's features. More are kept in a file while a model learns them.
    most_bytes_in_ram = ROOM // 4
    # The network that a backbone is made of.
    network: "Sequential | None" = None

    def __init__(self, shape: tuple[int, ...], n_features: int, settings: tuple = ()) -> None:
        """`settings` are the arguments that make the subclass again."""
        size_of(shape)
        self.shape, self.n_features, self.settings = shape, n_features, settings
        self._takes_flat = shape[0] == 1 or not self.is_signal
        self.release()

    def release(self) -> None:
        """Frees its program, tables and working arrays, which are made again if it is called again."""
        self._program = self._code = self._features = None
        self._scratch: dict[tuple, tuple] = {}
        self.tables: dict[str, tuple] = {}

    def record(self, y: array) -> list[tuple]:
        """Operations that take one given flat sample, refuse a bad one, and leave its features in y."""
        raise NotImplementedError

    def fit(self, samples: "Samples") -> None:
        """Learns what it needs from training samples. Most kinds need nothing."""

    def fit_to_first(self, model: "Model", x: "Sample") -> None:
        """Before a model that learns a sample at a time, it has only the first sample to go by."""
        if self.needs_fitting:
            self.fit([model.sample(x)])

    def name_of(self, feature: int, channels: list[str] | None, rate_hz: float | None) -> str | int:
        """What a feature measures, in the user's terms; or its index, if there is nothing to say."""
        return module("signal.names").name_of(self, feature, channels, rate_hz)

    def record_before(self, judging: "Callable[[array], list]", operations: list) -> list[tuple]:
        """Has this one's features of a given signal judged, and then hands the signal to the operations."""
        signal, values = zeros(size_of(self.shape)), zeros(self.n_features)
        taken = [record_taking(signal, len(signal))]
        for operation in self.record(values) + judging(values) + operations:
            arguments = ()
            for x in operation:
                arguments += (
                    (signal, len(signal), ord("f"))[: x.n_arguments] if isinstance(x, Given) else (x,)
                )
            taken.append(arguments)
        return taken

    def serve(self, model: "Model") -> None:
        """Makes a model take what this takes."""
        expect(model.input_shape == (self.n_features,), "inputs", self.n_features, model.input_shape)
        model.input_shape, model.is_signal = self.shape, self.is_signal
        model.channels_last, model.features = getattr(self, "channels_last", False), self

    def scratch(self, *sizes: int) -> tuple[array, ...]:
        """Arrays to work in. Native programs share them, since nothing can interrupt one."""
        if sizes not in self._scratch or backend() == "python":
            self._scratch[sizes] = tuple(zeros(size) for size in sizes)
        return self._scratch[sizes]

    def stored(self) -> dict:
        return {"kind": self.kind, "settings": self.settings}

    @classmethod
    def restore(cls, stored: dict) -> "FrontEnd":
        return cls(*stored["settings"])

    def __call__(self, x: object, out: array | None = None) -> array:
        """The features of a sample: for a signal, of a Window or of rows of readings."""
        code = self._code or self._link()
        values: array = self._features[:] if out is None else out  # type: ignore
        if self._takes_flat and not run(code, x, values):
            return values
        flat = signal(x, self.shape) if self.is_signal else floats(x, size_of(self.shape))
        return self.of_flat(flat, values)

    def of_flat(self, x: array, out: array) -> array:
        """The features of a sample as a Dataset holds it."""
        if status := run(self._code or self._link(), x, out):
            is_out = status == WRONG_ARGUMENT and len(out) != self.n_features
            expect(not is_out, "out", f"{self.n_features} values", len(out))
            raise refusal(status)
        return out

    def inputs_in(self, data: "Dataset") -> "Iterator[array]":
        """Each sample, for `of_flat`. It stays packed if it can, as a second of sound in floats is 64 kB."""
        if not self.ignores_offset:
            return (x for x, _ in data.samples())
        width = data.n_features
        return (  # type: ignore
            memoryview(values)[order[place] * width : (order[place] + 1) * width]
            for order, count, values, _ in data.blocks(1)
            for place in range(count)
        )

    def _link(self) -> "Code":
        y = self._features = zeros(self.n_features)
        self._program = Program(*self.record(y) + [(core.give, Given("f"), y, self.n_features)])
        self._code = self._program.code
        return self._code


class Raw(FrontEnd):
    """A window's readings as they are: channel after channel, each from its oldest reading to its latest.

    They suit forecasts, where the latest say most.
    """

    kind = "raw"

    def __init__(self, channels: int, length: int) -> None:
        shape = (whole("channels", channels), whole("length", length))
        super().__init__(shape, whole("n_features", channels * length), shape)

    def record(self, y: array) -> list[tuple]:
        return [record_taking(y, self.n_features)]


def record_taking(y: array, count: int) -> tuple:
    """An operation that takes a given block of so many values, of any type, into y."""
    return (load_kernels("kernels.converting").take_block, Given("*"), y, count)
