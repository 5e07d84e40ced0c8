"""`chipfit train --from` and the console adapt a model that came without its samples."""

import pytest

from command_kit import IRIS, facts, read_csv, write_csv
from console_kit import Terminal, prepare

pytestmark = pytest.mark.usefixtures("in_own_folder")

HEADER, *ROWS = read_csv(IRIS)


@pytest.fixture
def train(board_port):
    return lambda *arguments: facts("train", *arguments, "--port", board_port)


@pytest.mark.parametrize("kind", ["mlp", "sefr", "lda"])
def test_a_class_is_added_from_its_own_samples(train, kind):
    train(write_csv("old.csv", [HEADER, *ROWS[50:]]), "--model", kind, "--out", "m.cfit")
    result = train(write_csv("new.csv", [HEADER, *ROWS[:10]]), "--from", "m.cfit", "--test", IRIS)
    assert result["classes"] == ["versicolor", "virginica", "setosa"]
    assert result["accuracy"] >= 0.92


def test_a_network_forgets_only_if_it_is_allowed_to(train):
    train(IRIS, "--out", "m.cfit")
    arguments = write_csv("new.csv", [HEADER, *ROWS[50:70]]), "--from", "m.cfit", "--test", IRIS
    assert train(*arguments)["accuracy"] >= 0.92
    assert train(*arguments, "--balance", "--batch-size", 8, "--epochs", 100)["epochs"] == 100
    assert train(*arguments, "--allow-forgetting")["accuracy"] < 0.8


def test_the_console_adds_a_class_to_a_shipped_network(train, board_port):
    train(write_csv("old.csv", [HEADER, *ROWS[50:]]), "--model", "mlp", "--out", "m.cfit")
    with open("m.cfit", "rb") as file:
        prepare(board_port, {"m.cfit": file.read()})
    with Terminal(board_port) as console:
        console.keys("\x03\x02", ">>> ")
        console("import chipfit as cf; cf.teach(cf.load('m.cfit'), path='taught.cfit')")
        for row in ROWS[:8]:
            console(f"learn setosa {' '.join(row[:4])}")
        assert "8 of its 8" in console("train")
        for row in (ROWS[40], ROWS[55], ROWS[104]):
            assert row[4] in console(f"predict {' '.join(row[:4])}")
