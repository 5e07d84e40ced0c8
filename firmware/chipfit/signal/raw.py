"""A window's readings as they are. They suit forecasts, where the latest say most."""

from array import array

from chipfit.runtime.checks import whole
from chipfit.runtime.program import Given, load_kernels
from chipfit.signal.front_end import FrontEnd

_kernels = load_kernels("kernels.converting")


class Raw(FrontEnd):
    """Channel after channel, each from its oldest reading to its latest."""

    kind = "raw"

    def __init__(self, channels: int, length: int) -> None:
        shape = (whole("channels", channels), whole("length", length))
        super().__init__(shape, whole("n_features", channels * length), shape)

    def record(self, y: array) -> list[tuple]:
        return [(_kernels.take_block, Given("*"), y, self.n_features)]
