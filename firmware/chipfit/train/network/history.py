"""What `fit` returns."""

_PARTS = ("epoch {}", "loss {:.4f}", "val_loss {:.4f}", "val_accuracy {:.4f}")


class History:
    """One value an epoch. Regression has no accuracy."""

    def __init__(self) -> None:
        self.loss: list[float] = []
        self.val_loss: list[float] = []
        self.val_accuracy: list[float] = []

    def __repr__(self) -> str:
        last = self.loss[-1:] + self.val_loss[-1:] + self.val_accuracy[-1:]
        return "  ".join(_PARTS[: 1 + len(last)]).format(len(self.loss), *last)
