"""For an image model, bytes are pixels of 0 to 255. This scales them to the range that the model takes."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.memory import zeros
from chipfit.runtime.checks import expect
from chipfit.runtime.operations import holds_bytes
from chipfit.runtime.program import Given, Program, backend, load_kernels, run

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.model import Model

    # A pixel stands for pixel * step + black.
    Scaling = tuple[float, float]

_kernels = load_kernels("kernels.pixels")
_BYTES = (0, 255)


def scaling_of(reading: dict) -> "Scaling":
    """Of a note with the values of black and of white."""
    span = reading["pixels"]
    expect(len(span) == 2 and span[0] != span[1], "pixels", "the values of black and of white", span)
    return (span[1] - span[0]) / 255, float(span[0])


def follow_reading(model: "Model") -> None:
    """Scales bytes, for a model and any backbone, as its `reading` now says."""
    note = model.reading or {}
    is_scaled = not model.is_signal and tuple(note.get("pixels") or _BYTES) != _BYTES
    scaling = scaling_of(note) if is_scaled else None
    if scaling != model.byte_scaling:
        model.byte_scaling = scaling
        model.forget_programs()
        if model.features and model.features.network:
            model.features.network.reading = model.reading
            model.features.release()


def record_input(model: "Model") -> tuple[list, tuple]:
    """As `Model.record_input`."""
    # A callback can run between Python kernels, so only native programs share the array.
    y = model.scratch = (backend() != "python" and model.scratch) or zeros(model.n_features)
    return [_record_taking(y, model.byte_scaling or (1.0, 0.0))], (y, model.n_features)


def _record_taking(y: array, scaling: "Scaling") -> tuple:
    """An operation that fills y from a given sample."""
    return (_kernels.take_block, Given("#"), y, len(y)) + scaling


def scaled(frame: "bytes | bytearray | array | memoryview", size: int, scaling: "Scaling") -> array | None:
    """None for any sample but so many bytes."""
    if not (holds_bytes(frame) and len(frame) == size):
        return None
    values = zeros(size)
    run(Program(_record_taking(values, scaling)).code, memoryview(frame))
    return values


def record_gathering(y: object, picked: array, rows: object, width: int, scaling: "Scaling") -> tuple:
    """As `Dataset.gathering`."""
    return (_kernels.gather, Given("*"), y, picked, rows, width) + scaling


def scaled_view(data: "Dataset", model: "Model") -> "Dataset":
    """As `Dataset.scaled_for`."""
    assert model.byte_scaling
    step, black = model.byte_scaling
    if not _holds_pixels(data, black + 255 * step):
        return data
    view = data.part(data.membership[0], 0, len(data))
    view.membership, view.reading = data.membership, model.reading
    # In the offset's place, since programs that fetch samples are kept by the type code and offset.
    view.offset = step, black + data.offset * step  # type: ignore
    return view


def _holds_pixels(data: "Dataset", white: float) -> bool:
    """Whether a dataset's values are pixels of 0 to 255, and not those that a model with this white takes."""
    note = data.reading or {}
    if "pixels" in note or data.typecode == "H":
        return False
    if note.get("bytes") or note.get("medium") == "images":
        return True
    # A file from before the note `bytes` holds them as whole numbers that lie beyond the model's range.
    return data.typecode == "B" and data.offset >= 0 and any(max(x) > white + 1 for x, _ in data.samples())
