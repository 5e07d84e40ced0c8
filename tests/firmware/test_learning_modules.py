"""A learning module needs no chipfit, and learns to the bit as chipfit does on the same board."""

import re
from pathlib import Path

import numpy as np
import pytest

from chipfit_host.build.learning import learning_blueprint
from chipfit_host.errors import ChipfitError
from module_twins import (
    DETECTORS,
    KINDS,
    REGRESSIONS,
    Twins,
    examples,
    is_network,
    learning,
    make,
    probes,
    training,
)
from scenarios import read_table
from simulated_flash import FLASH

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture
def twins(compiled, bare, tmp_path):
    return Twins(compiled, bare, tmp_path)


@pytest.mark.parametrize(
    "kind", ["sefr", "lda", "ridge", "novelty", "mlp", "regression", "wide", "batch_norm"]
)
def test_from_nothing_it_learns_as_the_library_does(twins, kind):
    twins.ship(kind, is_trained=False, samples=40 if is_network(kind) else None)
    # A network with no scaling to fit answers by its first weights.
    assert kind == "batch_norm" or "ValueError" in twins.module.eval(
        f"outcome(model.scores, {probes(kind)[0]})"
    )
    twins.play(learning(examples(kind, 21)) + training(kind, 3))
    twins.play(learning(examples(kind, 16, 21)) + training(kind, 2))
    assert isinstance(twins.assert_alike(probes(kind))[-2], bytes)


@pytest.mark.parametrize("kind", KINDS)
def test_once_shipped_it_adapts_as_the_library_does(twins, kind):
    grows = kind not in REGRESSIONS + DETECTORS
    twins.ship(kind, spare_classes=2 * grows)
    before = twins.assert_alike(probes(kind))
    new = examples(kind, 12, 30, 3 + grows)
    weighted = [] if kind in DETECTORS else [("learn", *new[0], 3)]
    twins.play([("add_class", "d")] * grows + learning(new) + weighted + training(kind))
    assert twins.assert_alike(probes(kind))[-2] != before[-2]


def test_sefr_refines_and_judges_error_codes_as_the_library_does(twins):
    twins.ship("sefr")
    new = examples("sefr", 24, 30)
    glitches = [("learn", [65535, *x[1:]], y) for x, y in new[:9]]
    twins.play([*learning(new), *glitches[:2]])
    twins.assert_alike(probes("sefr"))
    twins.play(
        [*glitches[2:], ("train",), ("begin_refine",), *[("refine", *x) for x in new], ("end_refine",)]
    )
    twins.assert_alike(probes("sefr"))
    learnt = twins.opened(twins.module, "learnt.cfit")
    assert learnt.refined and learnt.left_out


@pytest.mark.parametrize(("kind", "count"), [("lda", 2), ("ridge", 6)])
def test_with_its_adapting_weight_it_gets_the_weights_of_adapt(twins, kind, count):
    twins.ship(kind)
    new, weight = examples(kind, 6, 30), twins.module.eval(f"model.adapting_weight({count})")
    twins.module.exec(f"play(model, {[*[('learn', *x, weight) for x in new], ('train',)]})")
    rows, answers = map(list, zip(*new, strict=True))
    twins.library.exec(f"model.adapt(cf.Dataset({rows}, {'targets=' * (kind == 'ridge')}{answers}))")
    found, expected = twins.both(f"[bytes(model.scores(x)) for x in {probes(kind)}]")
    assert weight > 1 and found == expected


@pytest.mark.parametrize("is_trained", [False, True])
def test_a_batch_that_is_split_into_passes_differs_only_by_rounding(twins, is_trained):
    twins.compiled(make, "cf.CNN1D(2, 32, 3, hidden=8)", (2, 32), examples("summary", 30), is_trained)
    assert learning_blueprint(twins.opened(twins.library, "shipped.cfit")).facts["_IS_SPLIT"]
    twins.export()
    twins.play(learning(examples("summary", 19, 30)))
    twins.module.exec("model.train(3)")
    rehearsing = "cf.module('network.learning.adapting').rehearse(model.model, model.data(), 3)"
    twins.library.exec(rehearsing if is_trained else "model.train(3)")
    found, expected = twins.both(f"[list(model.scores(x)) for x in {probes('summary')[:3]}]")
    assert np.array(found) == pytest.approx(np.array(expected), abs=1e-3)


def test_a_network_with_plenty_of_samples_is_fitted(twins):
    twins.ship("mlp")
    twins.play([*learning(examples("mlp", 45, 30)), ("train",)])
    twins.assert_alike(probes("mlp"))


@pytest.mark.parametrize("kind", ["lda", "mlp"])
def test_it_declines_a_class_until_it_has_learnt_it(twins, kind):
    twins.ship(kind, spare_classes=1)
    new = (np.random.default_rng(0).normal([9, -9, 9, -9], 0.3, (21, 4))).tolist()
    asking = f"[model.classify(x) for x in {[new[0], *probes(kind)[-1:], examples(kind, 1, 99)[0][0]]}]"
    assert twins.module.eval(asking) == [None, None, "a"]
    twins.play([("add_class", "d"), *[("learn", x, "d") for x in new[1:]], ("train",)])
    assert twins.module.eval(asking) == ["d", None, "a"]


def test_a_new_class_costs_a_networks_old_ones_little(twins):
    def scenario(x, labels):
        import chipfit as cf

        model = cf.MLP([13, 32, 2])
        model.fit(cf.Dataset(x, labels))
        model.save("shipped.cfit")

    x, labels = read_table("wine")
    is_test, is_new = np.arange(len(x)) % 3 == 0, labels == 2
    twins.compiled(scenario, x[~is_test & ~is_new].tolist(), labels[~is_test & ~is_new].tolist())
    twins.export(spare_classes=1)
    asking = f"[model.predict(x) for x in {x[is_test].tolist()}]"
    before = twins.module.eval(asking) == labels[is_test]
    script = [("add_class", "2"), *[("learn", row, 2) for row in x[~is_test & is_new].tolist()], ("train",)]
    twins.module.exec(f"play(model, {script})")
    after, is_new = twins.module.eval(asking) == labels[is_test], is_new[is_test]
    assert after[is_new].all() and after[~is_new].sum() >= before[~is_new].sum() - 1


def test_a_network_that_cannot_rehearse_a_class_needs_samples_of_it(twins):
    twins.ship("cnn")
    twins.play(learning(examples("cnn", 2)))
    assert "would make it forget c" in twins.module.eval("outcome(model.train)")
    twins.assert_alike(probes("cnn"))


def test_a_network_keeps_the_latest_samples_fairly_among_its_classes(twins):
    twins.ship("mlp", is_trained=False, samples=9)
    rare, common = examples("mlp", 6)[1:3], [(x, "a") for x, _ in examples("mlp", 30, 6)]
    twins.module.exec(f"play(model, {[*learning(rare + common), ('train', 2)]})")
    twins.library.exec(f"play(model, {[*learning(rare + common[-7:]), ('train', 2)]})")
    twins.assert_alike(probes("mlp"))


@pytest.mark.parametrize("is_trained", [False, True])
def test_train_steps_is_train_and_may_be_dropped(twins, is_trained):
    twins.ship("mlp", is_trained)
    twins.play(learning(examples("mlp", 12, 30)))
    twins.module.exec("model.save('before.cfit')\nmodel.train(300)\nwhole = snapshot(model)")
    twins.module.exec("model.load('before.cfit')\nsteps = model.train_steps(100000)")
    twins.module.exec("for _ in range(9): next(steps)\nhalf = snapshot(model)\nmodel.predict([1, 2, 3, 4])")
    twins.module.exec(
        "model.load('before.cfit')\nfor _ in model.train_steps(300): outcome(model.predict, [1, 2, 3, 4])"
    )
    assert twins.module.eval("(half != whole == snapshot(model), len(list(steps)) < 2)") == (True, True)


@pytest.mark.parametrize("kind", ["sefr", "ridge", "novelty", "mlp"])
def test_after_a_reboot_it_goes_on_from_its_file(twins, kind):
    grows = kind not in REGRESSIONS + DETECTORS
    twins.ship(kind, spare_classes=int(grows))
    twins.play([("add_class", "d")] * grows + learning(examples(kind, 8, 30, 3 + grows)))
    twins.module.exec("model.save('saved.cfit')")
    twins.reboot()
    twins.module.exec("model.load('saved.cfit')")
    twins.play(learning(examples(kind, 4, 38, 3 + grows)) + training(kind))
    found = twins.assert_alike(probes(kind))
    # And each opens the other's file.
    twins.reboot()
    twins.module.put("other.cfit", twins.library.get("learnt.cfit"))
    twins.library.put("other.cfit", twins.module.get("learnt.cfit"))
    twins.module.exec("model.load('other.cfit')")
    twins.library.exec("model = cf.load('other.cfit')")
    assert twins.both(f"answers(model, {probes(kind)})") == (found, found)


@pytest.mark.parametrize("kind", ["sefr", "ridge", "novelty", "mlp", "regression", "batch_norm"])
def test_loading_the_untrained_file_that_it_was_made_of_undoes_all_learning(twins, kind):
    grows = kind not in REGRESSIONS + DETECTORS
    twins.ship(kind, is_trained=False, spare_classes=int(grows))
    lesson = [("add_class", "d")] * grows + learning(examples(kind, 20, 0, 3 + grows)) + training(kind, 2)
    twins.module.put("shipped.cfit", twins.library.get("shipped.cfit"))
    twins.module.exec(f"blank = snapshot(model)\nplay(model, {lesson})\ntaught = snapshot(model)")
    twins.module.exec("model.load('shipped.cfit')")
    assert twins.module.eval("taught != snapshot(model) == blank")
    assert twins.module.eval(f"play(model, {lesson}) or snapshot(model) == taught")


def test_it_loads_a_network_of_its_form_that_had_another_seed(twins):
    twins.ship("mlp")
    twins.compiled(make, "cf.MLP([4, 16, 8, 3], seed=7)", (4,), examples("mlp", 30), True)
    twins.module.put("shipped.cfit", twins.library.get("shipped.cfit"))
    twins.module.exec("model.load('shipped.cfit')")
    twins.library.exec("model = cf.load('shipped.cfit')")
    found, expected = twins.both(f"answers(model, {probes('mlp')})")
    assert found == expected


@pytest.mark.parametrize("kind", ["lda", "mlp", "novelty"])
def test_load_refuses_a_foreign_or_damaged_file_and_changes_nothing(twins, kind):
    twins.ship(kind)
    good, files = twins.library.get("shipped.cfit"), {}
    files["cut short"], files["not a .cfit"] = good[:-9], b""
    files["damaged"] = good[:300] + bytes([good[300] ^ 1]) + good[301:]
    files["another model"] = (SAMPLES / "cnn.cfit").read_bytes()
    other = twins.opened(twins.library, "shipped.cfit")
    if kind != "novelty":
        other.add_class("d")
        other.save(twins.folder / "other.cfit")
        files["more classes"] = (twins.folder / "other.cfit").read_bytes()
    twins.play(learning(examples(kind, 6, 30)))
    twins.module.exec("before = snapshot(model)")
    for reason, content in [*files.items(), ("another model", (SAMPLES / "bytes.cfit").read_bytes())]:
        twins.module.put("bad.cfit", content)
        assert re.match(
            f"ValueError: cannot load bad.cfit: .*{reason}",
            twins.module.eval("outcome(model.load, 'bad.cfit')"),
        )
    assert "OSError" in twins.module.eval("outcome(model.load, 'missing.cfit')")
    assert twins.module.eval("snapshot(model) == before")


def test_load_refuses_the_same_head_behind_another_backbone(twins):
    twins.ship("int8_lda")
    twins.compiled(
        make,
        KINDS["int8_lda"][0].replace("hidden=8", "hidden=8, seed=7"),
        (2, 32),
        examples("int8_lda", 30),
        True,
    )
    twins.module.put("other.cfit", twins.library.get("shipped.cfit"))
    assert "another model" in twins.module.eval("outcome(model.load, 'other.cfit')")


def test_power_fails_at_every_write_of_a_save(twins):
    twins.ship("mlp", samples=12)
    twins.module.exec(FLASH)
    twins.module.exec(f"""
path = "/flash/model.cfit"
with formatted(32) as before:
    model.save(path)
names = {{snapshot(model): "old"}}
play(model, {[*learning(examples("mlp", 6, 30)), ("train", 1)]})
model.save("new.cfit")
names[snapshot(model)] = "new"
survivors, error = [], "cut"
while error:
    model.load("new.cfit")
    with Flash(before.image) as flash:
        flash.changes_left = len(survivors) + 1
        error = outcome(model.save, path)
    with Flash(flash.image):
        model.load(path)
    survivors.append(names[snapshot(model)])
""")
    assert re.fullmatch("(old){5,}(new)+", "".join(twins.module.eval("survivors")))


@pytest.mark.parametrize("kind", ["lda", "ridge", "novelty", "mlp", "regression", "summary"])
def test_bad_samples_get_the_librarys_errors_and_change_nothing(twins, kind):
    twins.ship(kind)
    x, *answer = examples(kind, 1)[0]
    spoilt = [
        np.where(np.arange(np.size(x)) == 1, value, np.ravel(x)).reshape(np.shape(x)).tolist()
        for value in (np.nan, np.inf, 1e30)
    ]
    calls = [(bad, *answer) for bad in (x[1:], [*x, x[0]], None, "text", *spoilt)]
    answers = [[1], [1, np.nan], "a", None] if kind in REGRESSIONS else ["e", 3, -1, 0.5, None]
    if answer:
        calls += [(x, y) for y in answers] + [(x, *answer, weight) for weight in (0, -1, 1.5, "2", 10**7)]
    twins.run("inf, nan = float('inf'), float('nan')")
    twins.module.exec("before = snapshot(model)")
    trying = f"[outcome(model.learn, *call) for call in {calls}]"
    found = twins.module.eval(trying)
    assert all("Error" in str(outcome) for outcome in found), found
    assert is_network(kind) or found == twins.library.eval(trying)
    assert twins.module.eval("snapshot(model) == before")


def test_add_class_refuses_what_it_has_no_room_for(twins):
    twins.ship("lda", spare_classes=1)
    found = twins.module.eval("[outcome(model.add_class, name) for name in ('a', 4, 'd', 'e')]")
    found.append(twins.module.eval("model.classes"))
    assert re.search("a new one.*TypeError.*3, .*more --spare-classes.*'c', 'd']", str(found))


def test_a_monitor_follows_what_is_learnt(twins):
    twins.ship("summary", spare_classes=1)
    wave = np.random.default_rng(0).normal(20, 1, (12, 32, 2)).round(2)
    listening = f"[name for name in map(monitor.push, {wave[6:].reshape(-1, 2).tolist()}) if name]"
    twins.run("monitor = model.monitor(hop=16)")
    assert twins.both(listening) == ([], [])
    twins.play([("add_class", "d"), *[("learn", x, "d") for x in wave[:6].tolist()], ("train",)])
    assert twins.both(listening) == (["d"], ["d"])


def test_the_monitor_of_a_detector_that_forgets_learns_each_window(twins):
    twins.compiled(
        make,
        "cf.Novelty(8, features=cf.Spectrum(2, 32, bands=4), forget=0.99)",
        (2, 32),
        examples("spectrum", 30),
        True,
    )
    twins.export()
    before = twins.assert_alike(probes("spectrum"))
    readings = [reading for (x,) in examples("spectrum", 6, 30) for reading in x]
    twins.run(f"list(map(model.monitor(hop=32).push, {readings}))")
    assert twins.assert_alike(probes("spectrum")) != before


@pytest.mark.parametrize(
    ("source", "options", "reason"),
    [
        ("cf.Forest(4, 3, trees=2)", {}, "kind forest cannot learn"),
        ("cf.quantize(fitted(cf.MLP([4, 3])), data)", {}, "kind int8 cannot learn"),
        ("cf.LDA(4, 3)", {"samples": 9}, "--samples is for a network"),
        ("cf.MLP([4, 3])", {"samples": 3, "spare_classes": 1}, "--samples must be at least 4"),
        ("cf.Novelty(4)", {"spare_classes": 1}, "--spare-classes is for"),
    ],
)
def test_what_cannot_learn_is_refused_by_name(twins, source, options, reason):
    twins.compiled(make, source, (4,), examples("mlp", 12), "quantize" not in source)
    with pytest.raises(ChipfitError, match=reason):
        twins.export(**options)
