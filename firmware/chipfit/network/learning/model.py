"""A network that can be trained. `cf.load` gives one too, so each method imports its own code."""

from chipfit import TYPE_CHECKING, module, named
from chipfit.network.model import Sequential as Network

if TYPE_CHECKING:
    from collections.abc import Generator
    from types import ModuleType
    from typing import Any

    from chipfit.data.batches import Rows
    from chipfit.data.dataset import Dataset
    from chipfit.layers.base import Parameter
    from chipfit.network.learning.loop import Loop
    from chipfit.network.learning.user_batches import Batch, Table
    from chipfit.searching.trial import Task
    from chipfit.signal.front_end import FrontEnd


def _recipes() -> "ModuleType":
    return module("network.learning.recipes")


class Sequential(Network):
    learns_by_epoch = True
    # The programs of a hand-written training loop.
    loop: "Loop | None" = None
    # What `fit_steps` last gave, if the next call must close it.
    last_fit: "Generator | None" = None

    @classmethod
    def blank(
        cls, shape: tuple, n_outputs: int, features: "FrontEnd | None", **options: "Any"
    ) -> "Sequential":
        return _recipes().blank(cls, shape, n_outputs, features, options)

    @classmethod
    def candidates(cls, task: "Task") -> list[dict]:
        return _recipes().candidates(task)

    def recipe(self) -> tuple[str, dict]:
        return _recipes().recipe(self)

    def blank_copy(self, features: "FrontEnd | None") -> "Sequential":
        return _recipes().blank_copy(self, features)

    def title(self) -> str:
        return _recipes().title(self)

    def is_trained(self) -> bool:
        return self.is_scaled() and not self.naming.is_open

    def fit(
        self, data: "Dataset", optimizer: str = "Adam", lr: float = 3e-3, weight_decay: float = 0,
        **fields: object,
    ) -> None:  # fmt: skip
        """With a Trainer of its own. The fields are those of its Config."""
        trainer = named("Trainer")(self, named(optimizer)(lr, weight_decay=weight_decay))
        trainer.fit(data, **dict({"verbose": False}, **fields))

    def fit_few(self, data: "Dataset") -> None:
        _recipes().fit_few(self, data)

    def fit_scaling(self, data: "Dataset") -> None:
        from chipfit.network.learning.preparing import fit_scaling

        fit_scaling(self, data)

    def add_class(self, name: str) -> int:
        """Adds an output that wins nothing until it is trained. Returns its index."""
        from chipfit.network.learning.preparing import add_output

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
