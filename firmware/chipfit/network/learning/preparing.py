"""What `fit` checks and learns before its first step."""

from chipfit import TYPE_CHECKING
from chipfit.data.dataset import Dataset
from chipfit.layers.base import Standardize
from chipfit.network.learning import losses, scaling
from chipfit.runtime.checks import bad_setting, expect

if TYPE_CHECKING:
    from chipfit.network.learning.trainer import Config, Trainer

# On standardised inputs a cross-entropy starts near 1. Adam can blow it up without ever overflowing.
_HOPELESS_LOSS = 1e4


class Preparation:
    """Making one checks the data against the model, and changes nothing."""

    def __init__(self, trainer: "Trainer", train: Dataset, val: Dataset | None, config: "Config") -> None:
        model, val_mapping = trainer.model, None
        loss, classes, mapping = losses.match(model, trainer.loss, train)
        if val is not None:
            val_mapping = losses.match(model, trainer.loss, val, classes)[2]
            expect(
                val.n_targets == train.n_targets, "val", "labels or targets, as in training", val.n_targets
            )
        expect(mapping or not config.balance, "balance", "labels", "targets")
        taught = [mapping[label] for label, count in enumerate(train.counts()) if count] if mapping else []
        lacking = [classes[c] for c in model.taught if c not in taught] if mapping else []
        if lacking and not config.allow_forgetting:
            raise bad_setting(
                "allow_forgetting",
                f"the data has no samples of {lacking}, so the model would forget them: "
                "add some, or pass allow_forgetting=True",
            )
        train.check_values()
        self._trainer, self._train, self._config = trainer, train, config
        self._matched = (loss, classes, taught, mapping, val_mapping)

    def prepare(self, inputs: Dataset, val: Dataset | None, is_tight: bool) -> tuple:
        """Sets scaling, names and decliner from the model's inputs. Gives what the epochs need to know."""
        trainer, train, model = self._trainer, self._train, self._trainer.model
        loss, classes, taught, mapping, val_mapping = self._matched
        searched = (id(model), id(train), len(train))
        is_short = is_tight
        while True:
            try:
                scaling.set_scaling(model, inputs, not classes, False, searched != trainer.searched)
                losses.settle(model, loss, classes, train, ())
                if mapping and not is_tight:
                    from chipfit.declining.learning import teach

                    teach(model, inputs, mapping)
                break
            except MemoryError:
                if is_short and not inputs.release():
                    raise
                is_short = True
        trainer.searched = searched
        # A wild value among those for validation would decide when to stop.
        limits = scaling.limits_of(model, val) if self._config.patience and val is not None else ()
        may_blow_up = loss in losses.OF_LOGITS and isinstance(model.layers[0], Standardize)
        hopeless = _HOPELESS_LOSS if may_blow_up else float("inf")
        return mapping, val_mapping, loss, taught, bool(classes), hopeless, limits
