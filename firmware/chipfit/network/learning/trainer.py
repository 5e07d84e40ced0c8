"""Trains a network on a dataset, and evaluates it."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.data.dataset import Dataset
from chipfit.memory import shortage
from chipfit.network.learning.history import History
from chipfit.network.learning.optimizers import Optimizer
from chipfit.network.learning.steps import Steps
from chipfit.network.model import Sequential
from chipfit.runtime.checks import expect, real, whole

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from chipfit.data.batches import Rows
    from chipfit.network.learning.single_step import SingleStep

# About what the code of a fit takes on the chip.
_CODE_BYTES = 40_000


class Config:
    """`on_epoch(epoch, history)` may return True to stop. `patience` costs a copy of the weights."""

    def __init__(
        self, epochs: int = 50, batch_size: int = 16, verbose: bool = True, print_every: int = 10,
        lr_decay: float = 1.0, patience: int | None = None,
        on_epoch: "Callable[[int, History], object] | None" = None,
        allow_forgetting: bool = False, balance: bool = False,
    ) -> None:  # fmt: skip
        self.epochs = whole("epochs", epochs, 0)
        self.batch_size = whole("batch_size", batch_size)
        self.verbose = verbose
        self.print_every = whole("print_every", print_every)
        self.lr_decay = real("lr_decay", lr_decay, 1e-30)
        self.patience = None if patience is None else whole("patience", patience)
        expect(on_epoch is None or callable(on_epoch), "on_epoch", "a function", on_epoch, TypeError)
        self.on_epoch = on_epoch
        self.allow_forgetting = allow_forgetting
        self.balance = balance


class Trainer:
    Config = Config
    _steps: Steps | None = None
    single_step: "SingleStep | None" = None
    # Tells the dataset that was last searched for wild values, without keeping it alive.
    searched: tuple = ()

    def __init__(self, model: Sequential, optimizer: Optimizer, loss: str | None = None) -> None:
        expect(
            isinstance(model, Sequential),
            "model",
            "a network (the others have their own fit)",
            model,
            TypeError,
        )
        expect(isinstance(optimizer, Optimizer), "optimizer", "SGD or Adam", optimizer, TypeError)
        self.model, self.optimizer = model, optimizer
        self.loss = loss
        if loss is not None:
            from chipfit.network.learning.losses import choose

            self.loss = choose(model, loss, False)
        # Over all calls of `fit`. Each epoch's number is its seed.
        self.epochs_done = 0

    def forget_programs(self) -> None:
        self._steps = self.single_step = None

    def steps(self, loss: str, weights: array | None = None) -> Steps:
        steps, model = self._steps, self.model
        if (
            steps is None
            or steps.model is not model
            or steps.revision != model.revision.count
            or steps.optimizer is not self.optimizer
            or steps.loss != loss
            or steps.weights != weights
        ):
            # The old buffers go before the new ones come.
            del steps
            self.forget_programs()
            self._steps = steps = Steps(model, self.optimizer, loss, weights)
        return steps

    def fit(
        self, train: Dataset, config: Config | None = None, val: Dataset | None = None, **fields: object
    ) -> History:
        """Keywords override the Config's fields. A second call carries on where the first ended."""
        expect(config is None or isinstance(config, Config), "config", "a Trainer.Config", config, TypeError)
        try:
            config = Config(**dict(config.__dict__ if config else {}, **fields))
            from chipfit.network.learning.fitting import fit
        except MemoryError:
            raise shortage(_CODE_BYTES, "Free some memory for the code that trains") from None
        return fit(self, train, val, config)

    def step(self, x: "Sequence | Rows", y: "Sequence | Rows") -> float:
        """One update on one batch: rows, or what `next_batch` gave. Returns the loss before it."""
        if self.single_step is not None and (loss := self.single_step.repeat(self, x, y)) is not None:
            return loss
        from chipfit.network.learning.single_step import take_step

        return take_step(self, x, y)

    def evaluate_loss(self, data: Dataset, batch_size: int = 32) -> float:
        return self._evaluate(data, batch_size, False)

    def evaluate_accuracy(self, data: Dataset, batch_size: int = 32) -> float:
        return self._evaluate(data, batch_size, True)

    def evaluate_r2(self, data: Dataset, batch_size: int = 32) -> float:
        """The share of the targets' variance that the model explains; with several, the mean of those."""
        from chipfit.learning.sweeping import inputs_of
        from chipfit.network.learning.losses import match
        from chipfit.network.learning.r2 import r2

        match(self.model, self.loss, data)
        expect(data.n_targets, "evaluate_r2", "targets (use evaluate_accuracy for classes)", "labels")
        self.model.require_scaling()
        with inputs_of(self.model, data) as inputs:
            return r2(self.model, inputs)

    def _evaluate(self, data: Dataset, batch_size: int, is_accuracy: bool) -> float:
        from chipfit.learning.sweeping import inputs_of
        from chipfit.network.learning.losses import match

        loss, classes, mapping = match(self.model, self.loss, data)
        expect(classes or not is_accuracy, "accuracy", "labels (use evaluate_r2 for regression)", "targets")
        self.model.require_scaling()
        steps = self.steps(loss, self._steps and self._steps.weights)
        with inputs_of(self.model, data, False) as inputs:
            totals = steps.evaluate(inputs, mapping, whole("batch_size", batch_size))
        return totals[1 if is_accuracy else 0] / len(data)
