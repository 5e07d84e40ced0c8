"""Ctrl-C stops training within a step, and leaves a model that predicts, saves and trains on."""

import inspect
import itertools
import os
import sys
import textwrap
from contextlib import chdir

import pytest

from board_kit import blobs, cf
from chipfit.runtime import program as engine
from chipfit_host.device.link.protocol import CTRL_C
from onboard_tools import (
    at_every_jump,
    data_for,
    equipped,
    fit,
    is_finite,
    outcome,
    read,
    sample_for,
    snapshot,
    trained,
    untrained,
)


@pytest.mark.parametrize(("name", "kind"), [("compiled", "mlp"), ("compiled", "cnn"), ("python", "mlp")])
def test_ctrl_c_over_the_wire(board_named, name, kind):
    def scenario(kind):
        model, data, x = untrained(kind), data_for(kind), sample_for(kind)
        trainer = cf.Trainer(model, cf.Adam(1e-4))

        def announce(epoch, history):
            if epoch == 2:
                print("training")

        try:
            trainer.fit(data, val=data, epochs=1_000_000, batch_size=2, verbose=False, on_epoch=announce)
        except KeyboardInterrupt:
            model.save("stopped.cfit")
        scores = [list(model.scores(x)), list(cf.load("stopped.cfit").scores(x))]
        losses = [trainer.evaluate_loss(data)]
        trainer.fit(data, epochs=5, verbose=False)
        return scores, losses + [trainer.evaluate_loss(data)]

    def press(line):
        if line == "training":
            link.transport.write(CTRL_C)

    link = equipped(board_named(name)).link
    link.exec(textwrap.dedent(inspect.getsource(scenario)))
    scores, losses = link.eval(f"scenario({kind!r})", on_line=press)
    assert scores[0] == scores[1]
    assert losses[1] < losses[0]


def test_the_interpreter_can_take_a_ctrl_c_after_every_step(compiled):
    def scenario():
        model, data, seen = cf.MLP([3, 3]), cf.Dataset(*blobs(40)), set()
        trainer, bias = cf.Trainer(model, cf.SGD(0.01)), model.layers[1].parameters[1].data
        at_every_jump(
            lambda: seen.add(bias[0]), lambda: trainer.fit(data, epochs=2, batch_size=2, verbose=False)
        )
        return len(seen)

    assert equipped(compiled)(scenario) == 1 + 2 * 20


def lines_run(stop_at, call, *arguments):
    """Counts a call's lines, with a Ctrl-C at one of them. As on a board, none lands inside a program."""
    lines, programs = itertools.count(1), []

    def trace(frame, event, _):
        if frame.f_code is engine.run.__code__:
            programs[:] = [] if event == "return" else [frame]
        elif programs:
            return None
        # CPython never clears an exception whose handler a trace function has interrupted.
        elif event == "line" and not sys.exception() and next(lines) == stop_at:
            raise KeyboardInterrupt
        return trace

    outer = sys.gettrace()
    sys.settrace(trace)
    try:
        call(*arguments)
    finally:
        sys.settrace(outer)
    return next(lines) - 1


@pytest.mark.parametrize("kind", ["mlp", "regression", "sefr", "lda"])
def test_ctrl_c_anywhere_in_a_first_fit(tmp_path, kind):
    data, x, path = data_for(kind), sample_for(kind), tmp_path / "stopped.cfit"
    trained(kind)
    count = lines_run(None, fit, untrained(kind), data)
    for line in range(1, count, count // 25):
        model = untrained(kind)
        with pytest.raises(KeyboardInterrupt):
            lines_run(line, fit, model, data)
        answer = outcome(model.predict, x)
        assert answer == "ok" or "scaling is not set" in answer or "no weights yet" in answer
        model.save(path)
        loaded = cf.load(path)
        assert outcome(loaded.predict, x) == answer
        assert fit(model, data).scores(x) == fit(loaded, data).scores(x)
        assert is_finite(model)


def test_ctrl_c_anywhere_in_a_save(tmp_path):
    old, new, found = trained("novelty"), trained("sefr"), set()
    with chdir(tmp_path):
        names = {snapshot(old): "old", snapshot(new): "new"}
        count = lines_run(None, new.save, "model.cfit")
        for line in range(count, 0, -(count // 40)):
            old.save("model.cfit")
            with pytest.raises(KeyboardInterrupt):
                lines_run(line, new.save, "model.cfit")
            found.add((names.get(read("model.cfit")), *os.listdir()))
    assert found == {("old", "model.cfit"), ("new", "model.cfit")}
