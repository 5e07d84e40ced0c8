"""What `fit` returns."""

_PARTS = ("loss {:.4f}", "val_loss {:.4f}", "val_accuracy {:.4f}")


class History:
    """One value an epoch. Regression has no accuracy."""

    def __init__(self) -> None:
        self.loss: list[float] = []
        self.val_loss: list[float] = []
        self.val_accuracy: list[float] = []

    def __repr__(self) -> str:
        # Formatted at once, since MicroPython looks each new text up among all its names.
        form = ["epoch {}"]
        last: list[float] = [len(self.loss)]
        for part, values in zip(_PARTS, (self.loss, self.val_loss, self.val_accuracy)):
            if values:
                form.append(part)
                last.append(values[-1])
        return "  ".join(form).format(*last)
