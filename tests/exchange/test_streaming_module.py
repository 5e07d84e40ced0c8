"""The standalone module of a network that keeps state."""

import numpy as np

import chipfit as cf
from chipfit_host.build.standalone import standalone_module
from exchange.lite import LiteRT
from exchange.streams import chained


def test_a_module_keeps_state_and_resets(board, imported):
    file = chained().streaming_file(True)
    module = standalone_module(cf.load(str(imported(file)[1])), board.link.eval("cf.backend()"))
    board.link.put("stateful.mpy", module)
    board.link.exec(
        "import stateful\nrun = lambda: [stateful.predict_proba([[0.5] * 8] * 3)[0] for _ in range(5)]"
    )
    lite = LiteRT(file)
    expected = [lite(np.full((3, 8), 0.5))[0] for _ in range(5)]
    for start in ("pass", "stateful.reset()", "stateful.monitor()"):
        board.link.exec(start)
        np.testing.assert_allclose(board.link.eval("run()"), expected, atol=1 / 256)
