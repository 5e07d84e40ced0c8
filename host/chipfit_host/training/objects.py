"""What `chipfit predict` shows for a model that finds objects: a table of them, and the pictures marked."""

import csv
import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from chipfit_host.readers import Place, Samples
from chipfit_host.training.plots import drawn
from chipfit_host.training.predictions import spreadsheet_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from chipfit.network.grid import Found

COLUMNS = ("object", "x", "y", "probability")
MOST_DRAWN = 24
_MOST_NAMED, _MOST_IN_A_ROW, _INCHES = 12, 6, 3.2


def objects_csv(objects: "Sequence[Sequence[Found]]", places: Sequence[Place]) -> str:
    """A row for each object, and one with empty cells for a picture that has none."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["file", "line", *COLUMNS])
    for (path, line), found in zip(places, objects, strict=True):
        rows = [[spreadsheet_text(name), *(f"{x:.3f}" for x in numbers)] for name, *numbers in found]
        writer.writerows([spreadsheet_text(str(path)), line, *row] for row in rows or [[""] * len(COLUMNS)])
    return text.getvalue()


def draw_objects(
    path: Path, objects: "Sequence[Sequence[Found]]", samples: Samples, classes: Sequence[str]
) -> bytes:
    """The first pictures, as the model saw them."""
    count, inputs = min(len(samples), MOST_DRAWN), samples.model_inputs
    black, white = inputs.pixels or (0, 255)
    pictures = (samples.take(range(count)).values.reshape(count, *samples.shape) - black) / (white - black)
    pictures = pictures if inputs.channels_last else pictures.transpose(0, 2, 3, 1)
    columns = min(math.ceil(math.sqrt(count)), _MOST_IN_A_ROW)
    rows = math.ceil(count / columns)

    def fill(figure: "Figure") -> None:
        for at, (picture, place) in enumerate(zip(pictures, samples.places, strict=False)):
            axes = figure.add_subplot(rows, columns, at + 1)
            shown = picture.clip(0, 1) if inputs.channels == 3 else picture[..., 0]
            axes.imshow(shown, cmap="gray", vmin=0, vmax=1, extent=(0, 1, 1, 0), aspect="auto")
            axes.set_box_aspect(picture.shape[0] / picture.shape[1])
            axes.set_title(Path(place.path).name[-32:], fontsize="medium")
            axes.set_axis_off()
            for rank, (name, x, y, probability) in enumerate(objects[at]):
                colour = f"C{classes.index(name) % 10}"
                axes.plot(x, y, "o", markersize=16, markeredgewidth=2, fillstyle="none", color=colour)
                if rank < _MOST_NAMED:
                    axes.annotate(
                        f"{name[:20]} {probability:.0%}", (x, y), (0, 13), textcoords="offset points",
                        ha="center", color="white", bbox={"color": colour, "pad": 1},
                    )  # fmt: skip

    return drawn(path, (_INCHES * columns, _INCHES * rows), fill)
