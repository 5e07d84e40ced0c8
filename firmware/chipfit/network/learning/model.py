"""A network that can be trained. `cf.load` gives one too, so each method imports its own code."""

from chipfit import TYPE_CHECKING
from chipfit.network.model import Sequential as Network

if TYPE_CHECKING:
    from chipfit.data.batches import Rows
    from chipfit.data.dataset import Dataset
    from chipfit.layers.base import Parameter
    from chipfit.network.learning.loop import Loop
    from chipfit.network.learning.user_batches import Batch, Table


class Sequential(Network):
    # The programs of a hand-written training loop.
    loop: "Loop | None" = None

    def fit_scaling(self, data: "Dataset") -> None:
        from chipfit.network.learning.scaling import fit_scaling

        fit_scaling(self, data)

    def add_class(self, name: str) -> int:
        """Adds an output that wins nothing until it is trained. Returns its index."""
        from chipfit.network.learning.growing import add_output

        return add_output(self, name)

    def trained_parameters(self) -> "list[Parameter]":
        frozen = [x for layer in self.members if layer.frozen for x in layer.contents()[1]]
        return [parameter for parameter in self.parameters() if parameter not in frozen]

    def collect_params(self) -> "list[Parameter]":
        """The parameters that are not frozen, each with a gradient. Frozen ones lose theirs."""
        trained = self.trained_parameters()
        for parameter in self.parameters():
            parameter.keep_gradient(parameter in trained)
        return trained

    def forward(self, x: "Batch") -> "Rows":
        """The outputs for a batch, in training mode."""
        return self.current_loop().forward(x)

    def backward(self, gradient: "Table") -> None:
        """Adds the gradients for the last `forward` to those of the parameters."""
        if self.loop is None or self.loop.recorded_at != self.revision.count:
            raise ValueError("call forward() first")
        self.loop.backward(gradient)

    def current_loop(self) -> "Loop":
        if self.loop is None or self.loop.recorded_at != self.revision.count:
            from chipfit.network.learning.loop import Loop

            # The old buffers go before the new ones come.
            self.loop = None
            self.loop = Loop(self)
        return self.loop
