"""A damaged or dishonest .cfit file is refused clearly, before it costs much memory."""

import os
import random
from pathlib import Path

import pytest

import cfit_reference
from board_kit import cf
from cfit_mutations import mutated
from cfit_reference import Array, sealed
from onboard_tools import (
    DATASETS,
    MODELS,
    equipped,
    load_and_use,
    outcome,
    with_heap_left,
    write,
)

SAMPLES = Path(__file__).parents[1] / "samples"
HEADER = b"CFIT\x01\x00"
NAN, HUGE = float("nan"), 2**22
MUTANTS_OF_EACH_KIND = int(os.environ.get("CHIPFIT_FUZZ_EXAMPLES", 15))


def sample(kind):
    return (SAMPLES / f"{kind}.cfit").read_bytes()


def edited(kind, /, *path, **fields):
    """A sample with a valid checksum and other fields, or with the last of `path` where the rest leads."""
    stored = place = cfit_reference.parse(sample(kind)) | fields
    for step in path[:-2]:
        place = place[step]
    if path:
        place[path[-2]] = path[-1]
    return cfit_reference.write(stored)


def network(shape, *layers):
    return edited(
        "mlp", shape=shape, layers=list(layers), statistics=None, classes=None, unnamed=1, taught=[]
    )


def floats(count, value=0.0):
    return Array.of("f", [value] * count)


DISHONEST = {
    "no fields": cfit_reference.write({}),
    "no dictionary": cfit_reference.write([1, 2]),
    "nothing at all": sealed(HEADER),
    "bytes after the end": sealed(sample("sefr")[:-4] + b"n"),
    "unknown tag": sealed(HEADER + b"?"),
    "text that is not UTF-8": sealed(sample("sefr")[:-4].replace("振".encode(), b"\xff\xfe\xfd")),
    "deep nesting": sealed(HEADER + b"l\x01\x00" * 5000 + b"n"),
    "deep keys": sealed(HEADER + b"d\x01\x00" * 5000 + b"n"),
    "long list": sealed(HEADER + b"l\xff\xffn"),
    "long text": sealed(HEADER + b"s\xff\xffa"),
    "long array": edited("sefr", weights=Array("f", 2**32 - 1, b"")),
    "array whose bytes wrap around": edited("sefr", weights=Array("f", 2**30 + 12, bytes(48))),
    "unknown kind": edited("sefr", kind="tree"),
    "unknown squash": edited("mlp", squash="eval"),
    "function as a layer": network([4], ["load", ["x"], 0, []]),
    "model as a layer": network([4], ["MLP", [[2000, 2000]], 0, []]),
    "long layer name": network([4], ["x" * 600, [], 0, []]),
    "no layers": network([4]),
    "wide layer, small arrays": network([4000], ["Dense", [4000, 4000, 0], 0, [floats(4)]]),
    "wide layer, no arrays": network([500], ["Dense", [500, 500, 0], 0, None]),
    "wide layer, empty arrays": network([500], ["Dense", [500, 500, 0], 0, []]),
    "many outputs, small arrays": network([1], ["Dense", [1, 4096, 0], 0, [floats(4)]]),
    "surplus array": network([1], ["Dense", [1, 2, 0], 0, [floats(2), floats(2)]]),
    "layers that do not join": network([1], *[["Dense", [1, 2, 0], 0, [floats(2)]]] * 2),
    "negative size": network([-4], ["ReLU", [], 0, []]),
    "sizes that overflow": network([65536, 65536], ["Flatten", [], 0, []]),
    "stride of zero": edited("image", "layers", 0, 1, 3, 0),
    "vast padding": edited("image", "layers", 0, 1, 4, 2**30),
    "padding that pooling hides": edited("image", "layers", 0, 1, 4, [1, 32768]),
    "no heads": edited("attention", "layers", 3, 1, 1, 0),
    "NaN weight": edited("mlp", "layers", 1, 3, 0, floats(12, NAN)),
    "infinite bias": edited("sefr", biases=floats(3, float("inf"))),
    "NaN setting": edited("image", "layers", 2, 1, 0, NAN),
    "whole numbers as weights": edited("sefr", weights=Array.of("I", [0] * 12)),
    "too few names": edited("mlp", classes=["a", "b"]),
    "repeated names": edited("mlp", classes=["a", "b", "a"]),
    "unknown class taught": edited("mlp", taught=[3]),
    "other Features": edited("features", features=[3, 8]),
    "many features": edited("lda", n_features=HUGE),
    "many classes": edited("sefr", n_classes=4096),
    "many features, no statistics": edited("sefr", n_features=50_000, statistics=None),
    "novelty without statistics": edited("novelty", n_features=50_000, statistics=None),
    "counts that do not add up": edited("sefr", "statistics", 6, Array.of("I", [4, 4, 4, 13])),
    "negative count": edited("sefr", "statistics", 6, Array.of("I", [-4, 4, 4, 4])),
    "negative hop": edited("features", hop=-1),
    "many rows": edited("floats", rows=HUGE),
    "negative rows": edited("floats", rows=-12),
    "wide rows": edited("floats", shape=[HUGE]),
    "many targets": edited("targets", n_targets=4096),
    "too few labels": edited("floats", answers=Array.of("H", [0] * 11)),
    "label beyond the classes": edited("floats", answers=Array.of("H", [3] * 12)),
    "NaN sample": edited("floats", values=floats(48, NAN)),
    "NaN target": edited("targets", answers=floats(24, NAN)),
    "vast offset": edited("bytes", offset=2**31 - 1),
}


@pytest.mark.parametrize(("name", "kind"), [("cpython", "mlp"), ("cpython", "sefr"), ("compiled", "bytes")])
def test_every_truncation_and_every_flipped_bit_is_refused(board_named, name, kind):
    def scenario(whole):
        def damaged():
            for place in range(len(whole)):
                yield whole[:place]
                for bit in range(8):
                    yield whole[:place] + bytes([whole[place] ^ 1 << bit]) + whole[place + 1 :]

        outcomes = {}
        for content in damaged():
            write("damaged.cfit", content)
            error = outcome(cf.load, "damaged.cfit")
            outcomes[error] = outcomes.get(error, 0) + 1
        return outcomes

    refusal, size = "ValueError: cannot load damaged.cfit: it is ", len(sample(kind))
    assert equipped(board_named(name))(scenario, sample(kind)) == {
        refusal + "not a .cfit file": 9 * 4,
        refusal + "damaged or cut short, as its checksum is wrong": 9 * (size - 4),
    }


def test_a_later_version_is_named(board):
    def scenario():
        return outcome(cf.load, "later.cfit")

    board.put("later.cfit", sealed(b"CFIT\x02\x00" + sample("mlp")[6:-4]))
    assert "format version 2" in equipped(board)(scenario)


@pytest.mark.parametrize("name", ["cpython", "small"])
def test_a_valid_checksum_on_false_contents_is_refused_cheaply(board_named, name):
    def scenario(is_measured):
        if not is_measured:
            return outcome(cf.load, "false.cfit")
        # The first attempt imports what it needs.
        outcome(cf.load, "false.cfit")
        return with_heap_left(32_000, outcome, cf.load, "false.cfit")

    wrong = {}
    for fault, file in DISHONEST.items():
        # From a reset, or what earlier files loaded might leave no block that large.
        board = equipped(board_named(name))
        board.put("false.cfit", file)
        error = board(scenario, name != "cpython")
        if not error.startswith("ValueError: cannot load false.cfit: "):
            wrong[fault] = error
    assert wrong == {}


@pytest.mark.parametrize("name", ["cpython", "compiled"])
def test_a_mutated_file_is_refused_or_works(board_named, name):
    def scenario(file):
        return load_and_use(file)

    board, generator = equipped(board_named(name)), random.Random(1)
    outcomes = []
    for kind in MODELS + DATASETS:
        outcomes += [board(scenario, mutated(sample(kind), generator)) for _ in range(MUTANTS_OF_EACH_KIND)]
    assert set(outcomes) == {"refused", "loaded"}
