"""The console's lessons: stored ones, long ones, front ends, and power cuts. test_teach.py types at it."""

import pytest

from board_kit import Noise, array, blobs, cf, in_use, math, refusal
from scenarios import TESTS, run

from .test_power_cut import FLASH

RELEASED = TESTS / "samples/console"
SAYING = '''
import builtins
import os

import chipfit as cf


def said(*arguments, **options):
    """What the console prints, but for the commands."""
    lines, show = [], builtins.print
    builtins.print = lines.append
    try:
        cf.teach(*arguments, **options)
    finally:
        builtins.print = show
    return [line.strip() for line in lines if not line.startswith("teach> ")]


def wipe(folder="."):
    for name in os.listdir(folder):
        if name.endswith(".samples"):
            wipe(name)
            os.rmdir(name)
        elif name.endswith(".cfit") or folder != ".":
            os.remove(folder + "/" + name)
'''


def prepared(board):
    board.put("saying.py", SAYING.encode())
    board.link.exec("from saying import said, wipe\nwipe()")
    return board


@pytest.fixture
def console(compiled):
    yield prepared(compiled)
    compiled.link.exec("wipe()")


@pytest.fixture
def small(board_named):
    board = prepared(board_named("small"))
    yield board
    board.link.exec("wipe()")


def test_the_folders_of_version_0_1_open_whole(console):
    for path in sorted(RELEASED.rglob("*")):
        name = path.relative_to(RELEASED).as_posix()
        if path.is_dir():
            console.link.exec(f"import os; os.mkdir({name!r})")
        else:
            console.put(name, path.read_bytes())

    def said(name, *commands):
        return console.link.eval(f"said(path='{name}.cfit', commands={commands})")

    counts = ["apple: 6 samples", "plum: 6 samples", "crème melon: 5 samples", "lemon: 1 sample"]
    behind = "The samples have changed since it was trained: type train."
    assert said("fruit", "predict 42 4.2") == [
        *("SEFR, 2 values: trained, saved as fruit.cfit.", *counts, behind, "Backups: 1", behind, "plum")
    ]
    lines = said(
        "fruit", "learn lemon 92 5.6", "undo", "undo", "learn lemon 91 5.5", "save", "predict 91 5.5"
    )
    assert lines[-3:] == [
        "Trained and refined: it gets 18 of its 18 samples right.",
        "Saved fruit.cfit.",
        "lemon",
    ]
    assert console.link.eval("[__import__('chipfit').load('fruit.cfit').count(c) for c in range(4)]") == [
        6,
        6,
        5,
        1,
    ]
    assert said("fruit", "load 1", "predict 88")[-5:] == [
        *(
            "SEFR, 1 value: trained, saved as fruit.cfit.",
            "hot: 1 sample",
            "cold: 1 sample",
            "Backups: 2",
            "hot",
        )
    ]
    assert said("waves", "save") == [
        "LDA, 2 channels by 8 readings at 50 Hz: not trained.",
        *(
            "slow: 4 samples",
            "fast: 4 samples",
            "Trained: it gets 8 of its 8 samples right.",
            "Saved waves.cfit.",
        ),
    ]
    # It is known for what was made of these samples: it is not behind them, nor does it become a backup.
    assert said("network", "save", "learn c 5 10", "save", "predict 5 9") == [
        *("Network with hidden sizes [6], 2 values: trained, saved as network.cfit.", "a: 1 sample"),
        *("b: 1 sample", "c: 2 samples", "Saved network.cfit.", "c: 3 samples"),
        *("Trained: it gets 5 of its 5 samples right.", "Saved network.cfit.", "c"),
    ]


def test_its_memory_does_not_grow_with_the_samples(small):
    def scenario():
        import os

        from saying import said

        used = []

        def commands():
            yield "learn a 1 2"
            yield "undo"
            used.append(in_use())

        os.mkdir("model.samples")
        for count in (10, 20, 6000):
            with open("model.samples/values", "wb") as values, open("model.samples/labels", "w") as labels:
                labels.write("2\n")
                for row in range(count):
                    values.write(array("f", [row % 3 * 5 + row % 2, row % 7]))
                    labels.write(f"gesture{row % 3}\n")
            said(commands=commands())
        return used[2] - used[1], said(commands=["save", "reset"])[-3:]

    growth, lines = run(small, scenario)
    assert growth < 2000
    assert "6000 of its 6000" in lines[0] and lines[2].startswith("Starting again")


def test_ten_words_at_16_khz_fit_a_small_heap_and_go_on_after_a_reset(small):
    def scenario(words, is_first):
        import math
        import os
        import random
        from array import array

        from saying import said

        import chipfit as cf

        random.seed(len(words))
        hush, blocks = array("h", [random.randrange(8) for _ in range(256)]), []

        def say(word):
            for pitch in (word % 5, word // 5 + 5):
                turn = (0.15 + 0.3 * pitch) * random.uniform(0.98, 1.02)
                blocks.extend(
                    [array("h", (int(4000 * math.sin(turn * t)) + hush[t] for t in range(256)))] * 9
                )

        def read():
            if not blocks:
                blocks.extend([hush] * 12)
                say(words.pop(0))
                blocks.extend([hush] * 45)
            return blocks.pop(0)

        taught = sorted(set(words[:-1]))
        commands = [f"learn w{word} x{words[:-1].count(word)}" for word in taught] + ["save", "predict"]
        features = cf.MFCC(16000, 16000) if is_first else None
        lines = said("lda" if is_first else None, read, features=features, commands=commands)
        return lines[-4], lines[-1], os.stat("model.samples/values")[6]

    found = small(scenario, [word for word in range(10) for _ in range(5)] + [7], True)
    assert found == ("Trained: it gets 50 of its 50 samples right.", "w7", 50 * 78 * 4)
    small.link.soft_reset()
    small.link.exec("from saying import wipe")
    assert small(scenario, [3, 3], False)[:2] == ("Trained: it gets 51 of its 51 samples right.", "w3")


@pytest.mark.parametrize("kind", ["forest", "auto"])
def test_a_forest_or_a_search_goes_on_from_its_samples(console, kind):
    def scenario(kind):
        from saying import said

        lines = [f"learn {label} {' '.join(map(str, row))}" for row, label in zip(*blobs(24))]
        said(kind, commands=lines[:16:3] + lines[1:16:3] + ["save"])
        return said(commands=lines[2::3] + ["save", "status", "predict 0.6 0.6 4.6"])

    lines = run(console, scenario, kind)
    assert (
        lines[0]
        == {"forest": "Forest", "auto": "Best of a search"}[kind]
        + ", 3 values: trained, saved as model.cfit."
    )
    assert "it gets 19 of its 19 samples right." in " ".join(lines)
    assert "Backups" not in " ".join(lines) and lines[-1] == "c"


def test_a_forest_from_elsewhere_says_that_it_cannot_go_on(console):
    def scenario():
        from saying import said

        forest = cf.Forest(3, 3, 4)
        forest.fit(cf.Dataset(*blobs()))
        forest.save("model.cfit")
        assert "cannot go on learning" in refusal(ValueError, said, commands=["learn a 1 2 3"])
        return said(commands=["reset", "learn a 1 2 3"])[-1]

    assert run(console, scenario) == "a: 1 sample (a new class)"


def test_of_a_backbones_samples_only_the_features_are_kept(console):
    def scenario():
        import os

        from saying import said

        (x, labels), networks = (
            blobs(18, width=9),
            [cf.MLP([9, 6, 2], "tanh", False, seed) for seed in (1, 2)],
        )
        rows = iter(x + x[1:])
        said(
            "lda",
            lambda: next(rows),
            features=networks[0].backbone(),
            commands=["learn " + y for y in labels],
        )
        assert "another front end" in refusal(ValueError, said, features=networks[1].backbone())
        answer = said("sefr", lambda: next(rows), commands=["save", "predict"])[-1]
        return answer, cf.load("model.cfit").classify(x[2]), os.stat("model.samples/values")[6]

    assert run(console, scenario) == ("b", "c", 18 * 6 * 4)


def test_another_front_end_takes_over_raw_samples_and_is_fitted_to_them(console):
    def scenario():
        from saying import said

        pitch, noise = [0.3], Noise(1)

        def commands():
            for name, pitch[0] in (("low", 0.3), ("high", 1.5)):
                yield f"learn {name} x6"

        def read():
            return array("f", [math.sin(pitch[0] * t) + 0.2 * noise.normal() for t in range(48)])

        said(None, read, 100, cf.Window(1, 32), commands=commands())
        lines = said(read=read, features=cf.MiniRocket(1, 32, 84), commands=["save", "status"])
        return lines[-5:-2], cf.load("model.cfit").features.kind

    lines, kind = run(console, scenario)
    assert "12 of its 12" in lines[0] and "through rocket at 100 Hz: trained" in lines[2] and kind == "rocket"


def test_power_fails_at_every_write_of_a_lesson_on_fat(console):
    def scenario():
        import vfs
        from ram_flash import BLOCK, Card
        from saying import said

        path, card = "/flash/model.cfit", Card(bytes(BLOCK * 128))
        vfs.VfsFat.mkfs(card)
        with card:
            said(path=path, commands=["learn a 1", "learn a 2", "learn b 8", "save"])
        found, left = [], 0
        while left <= 0:
            with Card(card.image) as cut:
                cut.changes_left = len(found) + 1
                try:
                    said(path=path, commands=["learn b 9", "learn c 99", "undo", "save"])
                except OSError:
                    pass
            left = cut.changes_left
            with Card(cut.image):
                lines = said(path=path, commands=["predict 8", "learn a 0", "save"])
                assert lines[0].endswith("trained, saved as " + path + ".") and "b" in lines, lines
                model = cf.load(path)
                found.append([model.count(name) for name in model.classes])
        return found

    console.put("ram_flash.py", FLASH.encode())
    found = run(console, scenario)
    stages = [counts for place, counts in enumerate(found) if counts != found[place - 1] or not place]
    assert stages == [[3, 1], [3, 2], [3, 2, 1], [3, 2]]
