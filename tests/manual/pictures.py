"""Makes the guides' pictures: python tests/manual/pictures.py FOLDER"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import chipfit as cf

sys.path.append(str(Path(__file__).parents[1] / "support"))
import scenes

RATE_HZ = 100


def draw_gestures(path):
    names, window = ["shake", "circle", "shake"], cf.Window(3, 64, trigger=0.5)
    readings = scenes.gestures(names)[50:-50]
    ends = [at + 1 for at, reading in enumerate(readings.tolist()) if window.push(reading)]
    figure = Figure((8, 2.4), layout="constrained")
    axes = figure.subplots()
    axes.plot(np.arange(len(readings)) / RATE_HZ, readings, label=list("xyz"), linewidth=1.2)
    for name, end in zip(names, ends, strict=True):
        axes.axvspan((end - 64) / RATE_HZ, end / RATE_HZ, color="0.9", zorder=0)
        axes.text((end - 32) / RATE_HZ, 1.02, name, ha="center", transform=axes.get_xaxis_transform())
    axes.set(xlabel="seconds", ylabel="g", xmargin=0)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=100)


def draw_machine(path):
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(f"{folder}/normal.csv", scenes.motor(["healthy"], 30000), "%.4f", ",")
        np.savetxt(f"{folder}/trial.csv", scenes.motor(["healthy", "loose", "healthy"], 2000), "%.4f", ",")
        for command in (
            "train normal.csv --model novelty --features spectrum --window 128 --rate 100 --out m.cfit",
            "predict m.cfit trial.csv --live --plot trial.png",
        ):
            subprocess.run(
                [Path(sys.executable).parent / "chipfit", *command.split()], cwd=folder, check=True
            )
        path.write_bytes(Path(folder, "trial.png").read_bytes())


if __name__ == "__main__":
    draw_gestures(Path(sys.argv[1], "gesture.png"))
    draw_machine(Path(sys.argv[1], "machine.png"))
