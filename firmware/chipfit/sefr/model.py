"""SEFR, as far as predicting and saving go. Its scores are those of any linear model."""

from chipfit import TYPE_CHECKING
from chipfit.linear.model import LinearClassifier

if TYPE_CHECKING:
    from chipfit.signal.front_end import FrontEnd


class SEFR(LinearClassifier):
    kind = "sefr"

    @classmethod
    def restore(cls, stored: dict, features: "FrontEnd | None") -> "SEFR":
        model = cls(stored["n_features"], stored["n_classes"], None, features, stored)
        model.refined = bool(stored["refined"])
        return model

    def set_stage(self, stage: int) -> None:
        super().set_stage(stage)
        self.refined = False
