"""Files that commit 53d4857 wrote open whole, answer as it did, can be saved again, and go on learning."""

import json

import pytest

from scenarios import TESTS

FOLDER = TESTS / "samples/53d4857"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
LESSONS = json.loads((FOLDER / "lessons.json").read_text())
MODELS = [name for name in EXPECTED if "taught_more" in EXPECTED[name]]
# What these learn depends on random numbers, or on how samples are clustered, which a release may change.
FREE_TO_DIFFER = ("dropout", "forest", "novelty")


@pytest.fixture(params=["cpython", "compiled"])
def board(request, board_named):
    board = board_named(request.param)
    board.put("released_kit.py", (TESTS / "support/released_kit.py").read_bytes())
    return board


def roughly(expected):
    """Back ends round differently."""
    if isinstance(expected, dict):
        return {key: roughly(value) for key, value in expected.items()}
    if isinstance(expected, list):
        return [roughly(value) for value in expected]
    return pytest.approx(expected, 2e-3, 2e-3) if isinstance(expected, float) else expected


def with_file(board, name):
    board.put("old.cfit", (FOLDER / f"{name}.cfit").read_bytes())
    return board


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_answers_as_it_did_and_loses_nothing_when_saved_again(board, name):
    def scenario():
        from released_kit import Gate, cf, description

        cf.load("old.cfit", layers=[Gate]).save("new.cfit")
        return [description(cf.load(path, layers=[Gate])) for path in ("old.cfit", "new.cfit")]

    expected = EXPECTED[name]["description"]
    assert with_file(board, name)(scenario) == [roughly(expected) if name in MODELS else expected] * 2


@pytest.mark.parametrize("name", MODELS)
def test_a_model_goes_on_learning(board, name):
    def scenario():
        from released_kit import Gate, cf, scores_of, taught_more

        cf.load("old.cfit", layers=[Gate]).save("new.cfit")
        return [scores_of(taught_more(cf.load(path, layers=[Gate]))) for path in ("old.cfit", "new.cfit")]

    from_old, from_new = with_file(board, name)(scenario)
    assert from_new == roughly(from_old)
    assert from_old != EXPECTED[name]["description"]["scores"]
    if not name.startswith(FREE_TO_DIFFER):
        assert from_old == roughly(EXPECTED[name]["taught_more"])


@pytest.mark.parametrize("name", [name for name in EXPECTED if name not in MODELS and name != "data_empty"])
def test_a_dataset_can_be_added_to(board, name):
    def scenario(x, y):
        from released_kit import cf, description

        data = cf.load("old.cfit")
        data.append(x, y)
        data.save("old.cfit")
        return description(cf.load("old.cfit"))["samples"]

    samples = EXPECTED[name]["description"]["samples"]
    assert with_file(board, name)(scenario, *samples[1]) == [*samples, samples[1]]


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_at_the_console_goes_on(compiled, name):
    compiled.put("released_kit.py", (TESTS / "support/released_kit.py").read_bytes())
    for path in sorted((FOLDER / "console").glob(f"{name}.*")):
        if path.is_dir():
            compiled.link.exec(f"import os; os.mkdir({path.name!r})")
        for file in path.iterdir() if path.is_dir() else [path]:
            compiled.put(file.relative_to(FOLDER / "console").as_posix(), file.read_bytes())

    def said(*commands):
        return compiled.link.exec(f"cf.teach(path='{name}.cfit', commands={commands})")

    compiled.link.exec("from released_kit import cf, scores_of")
    assert compiled.link.eval(f"scores_of(cf.load('{name}.cfit'))") == roughly(LESSONS[name]["scores"])
    typed = LESSONS[name]["typed"]
    status = said("status")
    assert all(line in status for line in ("a: 3 samples", "b: 3 samples", "c: 3 samples", "Backups: 1"))
    assert "Saved" in said("learn a " + typed[0], "save")
    assert "a: 4 samples" in said("status")
    assert said("predict " + typed[2]).split()[-1] == "c"
    assert "b: 2 samples" in said("load 1", "status")
