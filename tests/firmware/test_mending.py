"""samples, rename, relabel, forget and undo at the console."""

import random

import pytest

from board_kit import array, cf, refusal
from scenarios import TESTS, run

from .test_console import console, small  # noqa: F401
from .test_power_cut import FLASH

# ruff: noqa: F811
FRUIT = ["learn aple 150 7.5", "learn aple 170 8", "learn plum 40 4", "learn plum 160 7", "learn plum 50 4.5"]


def said(board, commands, kind=None, path="model.cfit"):
    return board.link.eval(f"said({kind!r}, path={path!r}, commands={commands!r})")


def listing(lines):
    return [line for line in lines if line[0].isdigit()]


def test_each_mend_is_told_and_can_be_taken_back_after_a_restart(console):
    mends = ["rename aple apple", "relabel 4 apple", "forget 2", "rename plum apple", "forget apple"]
    assert said(console, FRUIT + mends + ["samples"])[5:] == [
        "aple is now apple, which has 2 samples.",
        "Moved sample 4 from plum to apple, which has 3 samples.",
        "Forgot sample 2, of apple, which has 2 samples.",
        "plum is now part of apple, which has 4 samples.",
        "Forgot 4 samples of apple.",
        "There are no samples.",
    ]
    assert said(console, ["undo", "undo", "samples", "samples plum"])[1:] == [
        "Put 4 samples back in apple, which has 4 samples.",
        "Put 2 samples back in plum, which has 2 samples.",
        *("1  apple: 150 7.5", "3  plum: 40 4", "4  apple: 160 7", "5  plum: 50 4.5"),
        *("3  plum: 40 4", "5  plum: 50 4.5"),
    ]
    assert said(console, ["undo"] * 4 + ["samples aple"])[-6:] == [
        "Put sample 2 back in apple, which has 3 samples.",
        "Put sample 4 back in plum, which has 3 samples.",
        "Put 2 samples back in aple, which has 2 samples.",
        "Took back a sample of plum, which has 2 left.",
        *("1  aple: 150 7.5", "2  aple: 170 8"),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_changes_gives_the_samples_that_a_list_would(console, seed):
    pick, states = random.Random(seed), [[]]
    for _ in range(6):
        commands = []
        for _ in range(25):
            rows, new, word = list(states[-1]), pick.choice(["a", "b", "ç d"]), pick.choice("llllrnfFuuu")
            row = pick.choice([row for row, name in enumerate(rows) if name] or [None])
            if word == "u" and len(states) > 1:
                commands.append("undo")
                states.pop()
                continue
            if word == "l" or row is None or rows[row] == new:
                commands.append(f'learn "{new}" {len(rows)}')
                rows.append(new)
            elif word in "rf":
                commands.append(f'relabel {row + 1} "{new}"' if word == "r" else f"forget {row + 1}")
                rows[row] = new if word == "r" else None
            else:
                commands.append(f'rename "{rows[row]}" "{new}"' if word == "n" else f'forget "{rows[row]}"')
                rows = [(new if word == "n" else None) if name == rows[row] else name for name in rows]
            states.append(rows)
        expected = [f"{row + 1}  {name}: {row}" for row, name in enumerate(states[-1]) if name]
        assert listing(said(console, [*commands, "samples"])) == expected
        counts = {line.split(":")[0]: int(line.split()[-2]) for line in said(console, [])[1:]}
        assert counts == {name: states[-1].count(name) for name in states[-1] if name}


@pytest.mark.parametrize("kind", ["sefr", "lda", "mlp", "forest"])
def test_a_mended_lesson_trains_the_model_of_one_that_was_right_at_once(console, kind):
    right = ["learn apple 150 7.5", "learn apple 160 7", "learn plum 40 4", "learn plum 50 4.5"]
    wrong = [right[0], "learn pear 1 1", "learn plum 160 7", "learn x 9 9", "learn x 8 8", *right[2:]]
    said(console, [*right, "save"], kind, "right.cfit")
    said(console, [*wrong, "save"], kind)
    mends = ["forget 2", "forget x", "rename plum plums", "relabel 3 apple", "predict 1 1"]
    assert "The samples have changed since it was trained: type train." in said(console, mends)
    said(console, ["save"])
    console.link.exec("import chipfit as cf; models = cf.load('right.cfit'), cf.load('model.cfit')")
    assert console.link.eval("sorted(models[1].classes)") == ["apple", "plums"]
    first, second = console.link.eval("[sorted(model.predict_proba([110, 6])) for model in models]")
    assert second == pytest.approx(first, abs=0.15 if kind in ("mlp", "forest") else 1e-5)
    # A mend that is taken back leaves the model up to date.
    assert not any("type train" in line for line in said(console, ["forget 1", "undo", "status"]))


def test_thousands_of_samples_are_mended_and_streamed_on_a_small_heap(small):
    def scenario():
        import os

        from saying import said

        os.mkdir("model.samples")
        with open("model.samples/values", "wb") as values, open("model.samples/labels", "w") as labels:
            labels.write("2\n")
            for row in range(6000):
                values.write(array("f", [row % 3 * 5 + row % 2, row % 7]))
                labels.write("junk\n" if row % 1000 < 10 else f"gesture{row % 3}\n")
        lines = said("lda", commands=["forget junk", "forget 6000", "rename gesture1 wave", "save"])
        model = cf.load("model.cfit")
        return lines[-2], {name: model.count(name) for name in model.classes}

    line, counts = run(small, scenario)
    assert "5939 of its 5939" in line and counts == {"gesture0": 1980, "wave": 1980, "gesture2": 1979}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rename aple", "something is missing"),
        ("rename pear apple", "no samples of 'pear'"),
        ("rename aple green apple", "double quotes"),
        ('rename aple ""', "something is missing"),
        ('rename aple "a\tb"', "printable"),
        ("relabel 1 aple", "aple already"),
        ("relabel 0 plum", "no sample '0'"),
        ("relabel 2 plum", "no sample '2'"),
        ("forget 7", "no sample '7'"),
        ("forget 3", 'forget #3 for that sample, or forget "3"'),
        ("samples pear", "no samples of 'pear'"),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(console, line, message):
    def scenario(line):
        from saying import said

        return refusal(ValueError, said, commands=[line])

    before = listing(said(console, [*FRUIT, "learn 3 1 1", "forget 2", "samples"])[7:])
    assert message in run(console, scenario, line)
    assert said(console, ["samples"])[-5:] == before


def test_a_number_can_be_a_sample_or_a_class(console):
    lines = said(console, ["learn 2 10", "learn 1 20", "learn 1 30", "forget #1", 'forget "1"'])
    assert lines[-2:] == ["Forgot sample 1, of 2, which has 0 samples.", "Forgot 2 samples of 1."]


def test_a_class_from_elsewhere_keeps_its_name(console):
    def scenario():
        from saying import said

        model = cf.SEFR(1, 2)
        model.fit(cf.Dataset([[1], [2], [8], [9]], ["lo", "lo", "hi", "hi"]))
        model.save("model.cfit")
        said(commands=["learn lo 0", "learn mid 5", "rename mid middle", "save"])
        return refusal(ValueError, said, commands=["rename lo low"]), said(commands=["forget lo"])[-1]

    refused, forgotten = run(console, scenario)
    assert "keeps its name" in refused and forgotten.startswith("It stays a class")


@pytest.mark.parametrize("stem", ["console/fruit", "53d4857/console/lda", "53d4857/console/backbone"])
def test_a_released_folder_can_be_mended_and_put_back(console, stem):
    stored = TESTS / "samples" / stem
    console.link.exec("import os; os.mkdir('model.samples')")
    for file in stored.with_suffix(".samples").iterdir():
        console.put(f"model.samples/{file.name}", file.read_bytes())
    before = listing(said(console, ["samples"]))
    name = before[0].split()[1].rstrip(":")
    lines = said(console, ["forget #2", f"rename {name} other", "save", "samples"])
    assert f"of its {len(before) - 1} samples" in " ".join(lines)
    assert listing(lines) == [line.replace(f"  {name}", "  other") for line in before[:1] + before[2:]]
    assert listing(said(console, ["undo", "undo", "samples"])) == before


def test_power_fails_at_every_write_of_a_mend_on_fat(console):
    def scenario(lesson, mends):
        import vfs
        from ram_flash import BLOCK, Card
        from saying import said

        path, card = "/flash/model.cfit", Card(bytes(BLOCK * 128))
        vfs.VfsFat.mkfs(card)
        with card:
            said(path=path, commands=lesson)
        found, left = [], 0
        while left <= 0:
            with Card(card.image) as cut:
                cut.changes_left = len(found) + 1
                try:
                    said(path=path, commands=mends)
                except OSError:
                    pass
            left = cut.changes_left
            with Card(cut.image):
                lines = said(path=path, commands=["samples"])
                found.append(" ".join([line.split()[1][:-1] for line in lines if line[0].isdigit()]))
        return found

    console.put("ram_flash.py", FLASH.encode())
    found = run(console, scenario, FRUIT, ["rename aple a", "relabel 4 a", "forget plum", "undo"])
    stages = [labels for place, labels in enumerate(found) if not place or labels != found[place - 1]]
    assert stages == [
        *("aple aple plum plum plum", "a a plum plum plum", "a a plum a plum", "a a a", "a a plum a plum")
    ]
