"""Teaches any regression's error bars: the range of its inputs, and its errors on held-out samples."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.declining.intervals import POINTS, ErrorBars
from chipfit.learning import error_codes, matching
from chipfit.learning.sweeping import inputs_of, sweep
from chipfit.memory import zeros
from chipfit.runtime.checks import expect, refusal
from chipfit.runtime.program import Given, Program, core, execute, load_kernels, run

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.model import Model

_kernels = load_kernels("declining.learning_interval_kernels")
# Over all targets. A thousand errors set a 90% interval's coverage to within about one point.
_MOST_ERRORS = 1000


def calibrate(model: "Model", data: "Dataset") -> None:
    """Takes a regression's intervals from its errors on these samples, which it must not have learnt."""
    expect(model.naming.is_regression(), "model", "a trained regression", model.title())
    matching.check_dataset(model, data)
    expect(data.n_targets == model.n_outputs, "dataset", f"{model.n_outputs} targets", data.n_targets)
    data.check_values()
    with inputs_of(model, data) as inputs:
        believed = error_codes.without_errors(inputs)
        error_codes.reported(len(inputs) - len(believed))
        # Errors that were measured at an input hold there, whether or not the model was taught its like.
        bars = taught(model, believed, model.error_bars)
        measure(bars, model, believed)
    model.error_bars = bars
    model.forget_programs()


def teach(model: "Model", inputs: "Dataset", held_out: "Dataset | None") -> None:
    """After a regression has learnt the inputs, on top of any earlier ones."""
    if getattr(model, "declines", True):
        bars = model.error_bars = taught(model, inputs, model.error_bars)
        if held_out:
            measure(bars, model, held_out)


def taught(model: "Model", inputs: "Dataset", bars: ErrorBars | None = None) -> ErrorBars:
    """These error bars, or new ones, with a range that takes in the inputs."""
    bars, x = bars or ErrorBars(model.n_decline_values(), model.n_outputs), zeros(model.n_features)
    sweep(inputs, [(core.take, Given("f"), x, len(x))] + record_widening(bars, model, x))
    return bars


def record_widening(bars: ErrorBars, model: "Model", x: array) -> list[tuple]:
    """Operations that take the input x into the range for which there are intervals."""
    summing_up, values = model.record_decline_features(x)
    return summing_up + [(_kernels.widen, values, bars.low, bars.high, bars.tallies, len(bars.low))]


def measure(bars: ErrorBars, model: "Model", inputs: "Dataset", stretch: float = 1.0) -> None:
    """Keeps a model's errors on its inputs after any front end, times `stretch`."""
    inputs = _drawn(inputs, model.n_outputs)
    scoring, scores = model.record_scores((Given("f"),))
    errors, noting = _record_noting(scores, model.n_outputs, len(inputs))
    sweep(inputs, scoring + [noting], gives_targets=True)
    execute((_kernels.keep_errors, bars.errors, bars.tallies, errors, len(inputs), model.n_outputs, stretch))


def carry_over(model: "Model", rounded: "Model", data: "Dataset") -> None:
    """Gives an int8 network its float source's error bars, widened by how far the two differ on the data."""
    assert model.error_bars
    targets, data = model.n_outputs, _drawn(data.scaled_for(model), model.n_outputs)
    bars = rounded.error_bars = ErrorBars(model.n_decline_values(), targets)
    for own, source in zip(bars.stored(), model.error_bars.stored()):
        own[:] = source
    exact, rough = zeros(targets), zeros(targets)
    noise, noting = _record_noting(rough, targets, len(data))
    program = Program(noting)
    for x, _ in data.samples():
        model.answer("scores", x, exact, True)
        rounded.answer("scores", x, rough, True)
        if status := run(program.code, exact):
            raise refusal(status)
    execute((_kernels.add_noise, bars.errors, noise, len(data), targets))


def _record_noting(scores: array, targets: int, count: int) -> tuple[array, tuple]:
    """An array for so many errors, and an operation that notes those of the scores from given targets."""
    errors = zeros(count * targets)
    return errors, (_kernels.note_errors, Given("f"), scores, errors, zeros(1, "i"), targets, count)


def _drawn(data: "Dataset", targets: int) -> "Dataset":
    most = max(_MOST_ERRORS // targets, 2 * POINTS)
    return data.split(most / len(data))[1] if len(data) > most else data
