"""The options that say what form a module takes."""

from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from chipfit_host.errors import ChipfitError

if TYPE_CHECKING:
    from chipfit.model import Model
    from chipfit_host.build.standalone import Blueprint

Learning = Annotated[bool, typer.Option("--learning", help="A module that can also learn, save and load.")]
SpareClasses = Annotated[
    int | None, typer.Option(metavar="N", min=0, max=64, help="With --learning: room for N more classes.")
]
Samples = Annotated[
    int | None,
    typer.Option(
        metavar="N", min=1, max=65535, help="With --learning: how many a network keeps to train on."
    ),
]
Vectors = Annotated[
    bool, typer.Option("--vectors", help="Use the S3's vector unit, without the check that deploy makes.")
]


class ModuleForm(NamedTuple):
    learns: bool = False
    spare_classes: int = 0
    samples: int | None = None
    vectors: bool = False

    def blueprint(self, model: "Model") -> "Blueprint":
        from chipfit_host.build.learning import learning_blueprint
        from chipfit_host.build.standalone import blueprint_of

        return (
            learning_blueprint(model, self.spare_classes, self.samples)
            if self.learns
            else blueprint_of(model)
        )


def module_form(learning: bool, spare_classes: int | None, samples: int | None, vectors: bool) -> ModuleForm:
    if not learning and (spare_classes is not None or samples is not None):
        raise ChipfitError("--spare-classes and --samples go with --learning.")
    return ModuleForm(learning, spare_classes or 0, samples, vectors)
