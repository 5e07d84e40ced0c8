"""What `fit` returns."""


class History:
    """One value an epoch. Regression has no accuracy."""

    def __init__(self) -> None:
        self.loss: list[float] = []
        self.val_loss: list[float] = []
        self.val_accuracy: list[float] = []

    def __repr__(self) -> str:
        text = f"epoch {len(self.loss)}"
        for name in "loss", "val_loss", "val_accuracy":
            if values := getattr(self, name):
                text += f"  {name} {values[-1]:.4f}"
        return text
