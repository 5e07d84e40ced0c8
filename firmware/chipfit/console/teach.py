"""The teaching console: a model learns from typed lines, or from a sensor, in any serial terminal."""

from chipfit import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from chipfit.console.sensor import Read
    from chipfit.model import Model
    from chipfit.signal.front_end import FrontEnd
    from chipfit.signal.window import Window


def teach(
    model: "Model | str | Sequence[int] | None" = None, read: "Read | None" = None,
    rate_hz: float | None = None, window: "Window | None" = None, path: str = "model.cfit",
    commands: "Iterable[str] | None" = None, features: "FrontEnd | None" = None,
) -> "Model | None":  # fmt: skip
    """Serves the console until `quit`, and returns the model; None if nothing has been trained.

    `model` is a model, which is then taught in place, or the kind to make: "sefr", "lda", "forest", "mlp",
    "auto" or a list of hidden sizes. `features` is its front end. `read()` returns one reading, or a block
    of them. `commands` are lines to run in place of the keyboard's.
    """
    from chipfit.console.commands import serve
    from chipfit.console.request import Request

    return serve(Request(model, path, rate_hz, window, features), read, commands)
