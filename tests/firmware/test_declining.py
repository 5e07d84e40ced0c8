"""`classify` declines unfamiliar samples, by a limit that the taught samples set."""

import json

import numpy as np
import pytest

from board_kit import Noise, array, blobs, cf, made, math, refusal, refuses
from onboard_tools import sample_for
from scenarios import TESTS, random_values, run


def two_sided(rows, seed, classes=(0, 1, 2)):
    """Each class has two forms, as a gesture has for each hand. Class 3 lies between those of the first."""
    labels = np.resize(classes, rows)
    centres = np.vstack([np.zeros(12), random_values(2, 12, seed=9) * 4, np.zeros(12)])
    sides = np.where(labels == 3, 0, np.arange(rows) // len(classes) % 2 * 2 - 1)
    return centres[labels] + 5 * sides[:, None] * np.sign(random_values(12, seed=8)) + random_values(
        rows, 12, seed=seed
    ), labels


@pytest.mark.parametrize("source", ["SEFR(12, 3)", "LDA(12, 3)", "MLP([12, 3])", "Forest(12, 3, 4)", "learn"])
def test_few_taught_samples_are_declined_and_most_others(compiled, source):
    def scenario(source, x, labels, asked):
        model, data = cf.LDA(12, 3) if source == "learn" else made(source), cf.Dataset(x, labels)
        if source == "learn":
            for row, label in zip(x, labels):
                model.learn(row, label)
            model.train()
        elif model.kind == "network":
            # However often it is shown a sample, that counts once.
            for _ in range(3):
                cf.Trainer(model, cf.Adam()).fit(data, epochs=1, verbose=False)
        else:
            model.fit(data)
        model.save("model.cfit")
        model = cf.load("model.cfit")
        return [model.classify(row) is None for row in asked]

    asked = np.vstack([two_sided(300, 1)[0], two_sided(50, 2, [3])[0]])
    declined = run(compiled, scenario, source, *two_sided(120, 0), asked)
    assert np.mean(declined[:300]) <= 0.05
    assert np.mean(declined[300:]) >= 0.95


@pytest.mark.parametrize("way", ["fit", "learn"])
@pytest.mark.parametrize("faults", [5, 8, 30])
def test_a_rare_class_is_declined_no_more_than_others(compiled, faults, way):
    """A fault is a spike of 200 to 400 in a feature whose usual deviation is 1."""

    def scenario(way, faults, seed):
        noise, model = Noise(seed), cf.LDA(4, 2)

        def row(label):
            return [200 + 200 * noise.uniform() if label and i == 1 else noise.normal() for i in range(4)]

        labels = [int(place % (800 // faults) == 20) for place in range(800)]
        if way == "fit":
            model.fit(cf.Dataset([row(label) for label in labels], labels))
        else:
            for label in labels:
                model.learn(row(label), label)
            model.train()
        assert model.classify([0, 0, 300, 0]) is None
        return [sum(model.classify(row(label)) is None for _ in range(100)) for label in (0, 1)]

    rates = [run(compiled, scenario, way, faults, seed) for seed in range(1, 2 + 160 // faults)]
    percents = np.mean(rates, 0)
    assert percents.max() <= 5, rates


@pytest.mark.parametrize("way", ["fit", "learn", "step"])
@pytest.mark.parametrize(("features", "rows"), [(20, 600), (20, 3000), (700, 90)])
def test_it_names_the_wearer_that_it_was_just_taught(compiled, features, rows, way):
    """With 700 features a class has only one centre."""

    def scenario(way, features, rows, seed):
        noise = Noise(seed)
        pool = [noise.normal() for _ in range(4001)]

        def samples(count, shift):
            made, labels = [], [row % 3 for row in range(count)]
            for label in labels:
                at, stride = int(4001 * noise.uniform()), 1 + int(4000 * noise.uniform())
                means = (shift, 4 * label)
                made.append(
                    array("f", (means[i % 2] + pool[(at + i * stride) % 4001] for i in range(features)))
                )
            return made, labels

        def declined(shift):
            return sum(model.classify(x) is None for x in samples(60, shift)[0]) / 60

        model = cf.MLP([features, 3]) if way == "step" else cf.SEFR(features, 3)
        data = cf.Dataset(*samples(rows, 0))
        model.fit_scaling(data) if way == "step" else model.fit(data)
        before, (x, labels) = declined(2.5), samples(15, 2.5)
        if way == "fit":
            model.fit(cf.Dataset(x, labels))
        elif way == "learn":
            for sample, label in zip(x, labels):
                model.learn(sample, label)
            model.train()
        else:
            trainer = cf.Trainer(model, cf.Adam())
            for _ in range(30):
                trainer.step(x, labels)
        return before, declined(2.5), declined(0), declined(-12)

    rates = [
        run(compiled, scenario, way, features, rows, seed) for seed in range(1, 4 if features > 20 else 7)
    ]
    before, after, old_wearer, stranger = np.mean(rates, 0)
    assert min(before, stranger) >= 0.9
    assert max(after, old_wearer) <= 0.05, rates


@pytest.mark.parametrize("kind", ["lda", "novelty"])
def test_files_with_one_limit_for_all_classes_answer_as_they_did_and_learn(compiled, kind):
    """Commit 53d4857 fitted them to `two_sided(120, 0)`, and gave the answers in one_limit.json."""

    def scenario(asked, x, labels):
        model = cf.load("old.cfit")
        model.save("again.cfit")
        answers = [[each.classify(row) for row in asked] for each in (model, cf.load("again.cfit"))]
        model.fit(cf.Dataset(x, labels))
        return answers, [model.classify(row) is None for row in x + [[60] * 12]]

    compiled.put("old.cfit", (TESTS / f"samples/declining/{kind}.cfit").read_bytes())
    asked = two_sided(100, 1)[0] + random_values(100, 12, seed=2) * np.linspace(0, 2.5, 100)[:, None]
    x, labels = two_sided(60, 3)
    answers, declined = run(compiled, scenario, asked, x + 3, labels)
    assert answers == [json.loads((TESTS / "samples/declining/one_limit.json").read_text())[kind]] * 2
    assert np.mean(declined[:-1]) <= 0.05
    assert declined[-1]


def test_the_limit_can_be_moved_and_is_saved(board):
    def scenario():
        (x, labels), model = blobs(30), cf.LDA(3, 3)
        assert model.decline_limit is None
        assert "declines nothing" in refusal(ValueError, setattr, model, "decline_limit", 2)
        model.fit(cf.Dataset(x, labels))
        automatic, found = model.decline_limit, []
        for limit in (None, 0.01, 20 * automatic, float("inf")):
            model.decline_limit = limit
            model.save("model.cfit")
            for each in (model, cf.load("model.cfit")):
                found.append([each.classify(row) for row in ([4.3, 0.6, 0.6], [9, 1, 1], [1e4, 0, 0])])
        for bad in (-1, "2", float("nan")):
            refuses(setattr, model, "decline_limit", bad)
        model.decline_limit = 7
        model.fit(cf.Dataset(*blobs(33)))
        assert model.decline_limit == 7
        model.decline_limit = None
        assert model.decline_limit < 4
        return found

    expected = [["a", None, None], [None] * 3, ["a", "a", None], ["a"] * 3]
    assert run(board, scenario) == [answers for answers in expected for _ in range(2)]


def test_files_of_version_0_1_answer_as_they_did(compiled):
    """classified.json has that version's answers for a sample at 25 sizes."""

    def scenario(samples):
        model = cf.load("old.cfit")
        model.save("again.cfit")
        return [[each.classify(x) for x in samples] for each in (model, cf.load("again.cfit"))]

    for kind, expected in json.loads((TESTS / "samples/classified.json").read_text()).items():
        compiled.put("old.cfit", (TESTS / f"samples/{kind}.cfit").read_bytes())
        samples = np.array([np.array(sample_for(kind), float) * 1.25**power for power in range(-12, 13)])
        assert run(compiled, scenario, samples) == [expected] * 2, kind


@pytest.mark.parametrize("kind", ["sefr", "lda"])
def test_a_model_of_version_0_1_goes_on_learning(board, kind):
    def scenario():
        model, (x, labels) = cf.load("old.cfit"), blobs(12, (0, 1, 2), 4)
        model.add_class("new")
        more = [[20 + value for value in row] for row in x[::3]]
        model.fit(cf.Dataset(more, ["new"] * 4))
        assert [model.classify(row) for row in x + more] == [model.classes[c] for c in labels] + ["new"] * 4
        assert model.classify([-90, 90, -90, 90]) is None

    board.put("old.cfit", (TESTS / f"samples/{kind}.cfit").read_bytes())
    run(board, scenario)


@pytest.mark.parametrize(
    "source",
    ["SEFR(84, 2, features= MiniRocket(2, 32, 84))", "MLP([84, 2], features= MiniRocket(2, 32, 84))"],
)
def test_behind_minirocket_it_notices_the_size_of_a_movement(compiled, source):
    def scenario(source):
        noise = Noise(1)

        def wave(pitch, size=1):
            start = 7 * noise.uniform()
            return [
                [size * math.sin(start + pitch * t) + 0.1 * noise.normal(), noise.normal()] for t in range(32)
            ]

        model, data = made(source), cf.Dataset([wave(0.5 + row % 2) for row in range(60)], ["a", "b"] * 30)
        model.fit(data) if model.kind == "sefr" else cf.Trainer(model, cf.Adam(0.01)).fit(data, verbose=False)
        model.save("model.cfit")
        model = cf.load("model.cfit")
        found = [[model.classify(wave(0.5, size)) for _ in range(20)] for size in (1, 3)]
        model.add_class("c")
        if model.kind == "sefr":
            for _ in range(6):
                model.learn(wave(0.5, 6), "a")
            for _ in range(9):
                model.learn(wave(2.5), "c")
            model.train()
            assert model.classify(wave(2.5)) == "c"
            assert model.classify(wave(0.5, 6))
            assert model.classify(wave(0.5, 60)) is None
        return found

    taught, larger = run(compiled, scenario, source)
    assert taught.count("a") >= 18
    assert larger == [None] * 20


@pytest.mark.parametrize("kind", ["Novelty", "SEFR", "LDA", "Ridge"])
def test_a_callback_may_use_the_model_that_it_interrupts(compiled, kind):
    def scenario(kind):
        import micropython

        x, labels = blobs(60, (0, 1, 2))
        model = getattr(cf, kind)(*(3, 3) if kind in ("SEFR", "LDA") else (3,))
        model.fit(cf.Dataset(x, **{"targets" if kind == "Ridge" else "labels": labels}))
        calls = [model.predict, lambda row: list(model.scores(row))]
        calls += [model.score, model.is_novel] if kind == "Novelty" else []
        calls += [] if kind == "Ridge" else [model.classify]
        expected, ticks = [[call(row) for call in calls] for row in x], [0]

        def tick(_):
            for call in calls:
                call(array("f", [99, -99, 99]))
            if ticks:
                ticks[0] += 1
                micropython.schedule(tick, 0)

        micropython.schedule(tick, 0)
        found = [[call(row) for call in calls] for row in x]
        assert ticks.pop() > len(x)
        assert found == expected

    run(compiled, scenario, kind)


def test_words_that_were_taught_in_a_row_are_named_later(compiled):
    """Later takes vary 15% more than five that were said one after another."""

    def scenario():
        noise = Noise(1)
        words = [[2 * noise.normal() for _ in range(78)] for _ in range(7)]

        def take(word, spread):
            return array("f", (value + spread * noise.normal() for value in words[word]))

        labels = [row // 5 for row in range(30)]
        model = cf.LDA(78, 6)
        model.trigger_db = 15
        model.fit(cf.Dataset([take(word, 1) for word in labels], labels))
        later = [take(row % 6, 1.15) for row in range(120)]
        return [
            sum(model.classify(x) is None for x in asked) / len(asked)
            for asked in (later, [take(6, 1) for _ in range(20)])
        ]

    taught, untaught = run(compiled, scenario)
    assert taught <= 0.05 and untaught >= 0.9
