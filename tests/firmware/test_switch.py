"""An inference-only build has no training in it, predicts to the same bit, and says why it cannot train."""

import ast
import re
from pathlib import Path

import pytest

from board_kit import cf
from chipfit.loader import is_training
from chipfit_host.build.kernels import kernel_members
from chipfit_host.build.package import build_package
from chipfit_host.build.sources import SOURCES
from onboard_tools import MODELS, data_for, equipped, outcome, sample_for

SAMPLES = Path(__file__).parents[1] / "samples"
SWITCH = "TINY_AI_TRAINING_ENABLED"


@pytest.fixture(scope="module")
def builds():
    return build_package(), build_package(inference_only=True)


def test_the_variable_and_the_option_build_the_same_files(chipfit, tmp_path, builds):
    chipfit("build", "--out", "variable", env={SWITCH: "0"})
    chipfit("build", "--out", "option", "--inference-only")
    for folder in (tmp_path / "variable", tmp_path / "option"):
        assert {path.name: path.read_bytes() for path in folder.glob("chipfit*")} == builds[1]
        assert not list(folder.rglob("*learning*"))


def test_no_function_or_class_of_training_is_named_in_the_built_files(builds):
    defined, used_elsewhere = set(), set()
    for path in SOURCES.rglob("*.py"):
        if is_training(path.relative_to(SOURCES).as_posix()):
            nodes = ast.walk(ast.parse(path.read_text()))
            defined |= {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
        else:
            used_elsewhere |= set(re.findall(r"\w+", path.read_text()))

    def named_in(build):
        # A .mpy file holds each name as twice its length, its letters and a zero.
        content = b"".join(build.values())
        return {name for name in defined if bytes([2 * len(name)]) + name.encode() + b"\0" in content}

    full, lean = map(named_in, builds)
    assert len(full - used_elsewhere) > 100
    assert lean - used_elsewhere == set()
    core = {
        "History",
        "SGD",
        "Optimizer",
        "TrainingTape",
        "cross_entropy",
        "adam",
        "sgd",
        "observe",
        "end_refine",
    }
    assert (core - full, core & lean) == (set(), set())
    assert [path for path in builds[1] if "train" in path] == []


@pytest.mark.parametrize("architecture", ["xtensawin", "x64"])
def test_no_machine_code_of_training_is_in_the_built_files(builds, architecture):
    content = b"".join(builds[1].values())
    kernels = kernel_members(architecture, inference_only=False)
    training = [kernels[name] for name in kernels if is_training(name) and name.endswith(".mpy")]
    assert len(training) >= 5
    for file in training:
        # Long enough that no shared helper, such as exp, fills a piece.
        pieces = [file[start : start + 512] for start in range(0, max(len(file) - 256, 1), 256)]
        assert pieces and not any(piece in content for piece in pieces)


def test_saved_models_give_the_same_bits(board_named):
    def scenario(kinds):
        found = {}
        for kind in kinds:
            model, x = cf.load(kind + ".cfit"), sample_for(kind)
            found[kind] = [bytes(model.scores(x)), repr(model.predict_batch(data_for(kind)))]
            if model.classes and kind != "novelty":
                found[kind] += [bytes(model.predict_proba(x)), model.classify(x)]
        return cf.TRAINING_ENABLED, cf.backend(), found

    results = []
    for name in ("small", "inference"):
        board = equipped(board_named(name))
        for kind in MODELS:
            board.put(kind + ".cfit", (SAMPLES / f"{kind}.cfit").read_bytes())
        results.append(board(scenario, MODELS))
    assert results[0][0] is True
    assert results[1] == (False, *results[0][1:])


def test_every_training_name_raises_an_error_that_names_the_switch(board_named):
    def scenario(statements):
        names = {kind: cf.load(kind + ".cfit") for kind in ("mlp", "sefr", "lda", "novelty")}
        names.update(cf=cf, x=[1, 2, 3, 4], data=data_for("mlp"))
        return {statement: outcome(exec, statement, names) for statement in statements}

    losses = ["cross_entropy", "binary_ce", "mse", "mae"]
    names = ["Trainer", "SGD", "Adam", "train_step", "teach", *losses, *(x + "_backward" for x in losses)]
    statements = [f"cf.{name}" for name in names] + [f"from chipfit import {name}" for name in names]
    statements += ["mlp.fit_scaling(data)", "mlp.collect_params()", "mlp.forward([x])", "mlp.backward([x])"]
    statements += ["sefr.begin_refine()", "sefr.refine(x, 0)", "sefr.end_refine()", "mlp.add_class('new')"]
    for model in ("sefr", "lda", "cf.SEFR(4, 3)"):
        statements += [
            f"{model}.{call}" for call in ("learn(x, 0)", "train()", "fit(data)", "add_class('new')")
        ]
    statements += ["sefr.reset()", "novelty.learn(x)", "novelty.fit(data)"]
    board = equipped(board_named("inference"))
    for kind in ("mlp", "sefr", "lda", "novelty"):
        board.put(kind + ".cfit", (SAMPLES / f"{kind}.cfit").read_bytes())
    errors = board(scenario, statements)
    assert {statement: errors[statement] for statement in statements if SWITCH not in errors[statement]} == {}
