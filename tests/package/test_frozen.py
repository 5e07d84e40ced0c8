"""The sources that a build writes for freezing, which take only their machine code from the archives.

Freezing needs a C compiler, so here they are files on the board's path, and are imported as frozen ones are.
"""

import runpy

import pytest

from chipfit_host.build.bytecode import mpy_cross
from chipfit_host.device.link.link import Link
from chipfit_host.errors import BoardError

TRAINING = """
import chipfit as cf
data = cf.Dataset([[i % 2, i / 20] for i in range(20)], ["low", "high"] * 10)
sefr, network = cf.SEFR(2, 2), cf.MLP([2, 8, 2])
sefr.fit(data)
cf.Trainer(network, cf.Adam(0.02)).fit(data, epochs=40, verbose=False)
sefr.save("sefr.cfit")
network.save("network.cfit")
"""
ANSWERS = "[cf.load(x).classify([n, 0.5]) for x in ('sefr.cfit', 'network.cfit') for n in (0, 1)]"


def install(link, build):
    """What the manifest names goes to a folder of its own, and the archives to /lib, as the manual says."""
    named = []
    package = {"package": lambda name, base_path: named.append((name, build / base_path))}
    runpy.run_path(str(build / "manifest.py"), package)
    [(name, base)] = named
    for source in (base / name).rglob("*.py"):
        path = source.relative_to(base)
        code = mpy_cross(source.read_text(encoding="utf-8"), path.as_posix())
        link.put(f"/{build.name}/{path.with_suffix('.mpy').as_posix()}", code)
    for archive in build.glob("*.bin"):
        link.put(f"/lib/{archive.name}", archive.read_bytes())
    link.soft_reset()
    link.exec(f"import sys\nsys.path.insert(0, '/{build.name}')\nimport chipfit as cf")


def test_frozen_sources_train_and_predict_on_compiled_kernels(chipfit, blank_port, tmp_path):
    chipfit("build", "--out", "full")
    chipfit("build", "--out", "lean", "--inference-only")
    with Link(blank_port, is_virtual=True) as link:
        install(link, tmp_path / "full")
        link.exec(TRAINING)
        assert link.eval("cf.backend()") != "python"
        assert link.eval("cf.module('sefr.learning').__file__").startswith("/full/")
        assert link.eval(ANSWERS) == ["low", "high"] * 2

        install(link, tmp_path / "lean")
        assert link.eval("cf.backend()") != "python"
        assert link.eval(ANSWERS) == ["low", "high"] * 2
        with pytest.raises(BoardError, match="TINY_AI_TRAINING_ENABLED"):
            link.exec("cf.Trainer")
