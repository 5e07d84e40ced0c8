"""A Spotter: its arithmetic, what it hears in a stream, its file, and the console's use of it."""

from array import array

import numpy as np
import pytest

from board_kit import allocated, cf, refusal
from reference import spotter as reference
from scenarios import assert_close, run
from word_kit import RATE, WORDS, counts, hum, stream

SAID = ["left", "on", "knock", "off", "other", "on", "on", "left"]
TAUGHT = [name for name in SAID if name in WORDS]
KIT = """
from array import array
import chipfit as cf

def sound(name):
    with open(name + ".raw", "rb") as file:
        return array("h", file.read())

def takes(word):
    all = sound(word)
    return [all[at : at + 6000] for at in range(0, len(all), 6000)]

def taught(words=("on", "off", "left")):
    model = cf.Spotter(8000)
    for word in words:
        for take in takes(word):
            model.learn(take, word)
    return model
"""
# The scenarios find these on the board.
sound = takes = taught = None


def clip(word, seed, **how):
    return counts(stream([word], seed, **how)[0][RATE - 1200 :][:6000])


@pytest.fixture
def heard(compiled):
    """Runs a scenario beside five takes of each word, and a stream called "said"."""
    for word in WORDS:
        compiled.put(f"{word}.raw", np.concatenate([clip(word, seed) for seed in range(5)]).tobytes())
    compiled.link.exec(KIT)

    def call(scenario, *arguments, **how):
        compiled.put("said.raw", counts(stream(SAID, 99, **how)[0]).tobytes())
        return run(compiled, scenario, *arguments)

    return call


def test_frames_are_those_of_the_reference(board):
    def scenario(x):
        from array import array

        return list(cf.Spotter(8000).features.resized(len(x))(array("h", x)))

    x = clip("left", 0, background=lambda *how: 0.1 * hum(*how))
    assert_close(np.reshape(run(board, scenario, x), (-1, 18))[:, :16], reference.frames(x, RATE), 2e-3)


def test_scores_are_those_of_time_warping():
    model, x = cf.Spotter(RATE), clip("on", 9)
    for seed in range(3):
        model.learn(array("h", clip("off", seed)), "off")
    kept = (np.reshape(model.frames, (-1, 16)) - 128.0) / 127
    each = [
        reference.costs(take, reference.frames(x, RATE)) / (0.56 + 0.69 * take.var(0).sum())
        for take in np.split(kept, np.cumsum(model.takes[4:-3:3]))
    ]
    noise = np.reshape(model.features.resized(len(x))(array("h", x)), (-1, 18))[:, 17]
    allowance = 0.09 * np.sqrt(noise) + 0.7 * reference.strangeness(kept, reference.frames(x, RATE))
    distances = [0.6, 0.4] @ np.sort(each, 0)[:2] / (model.usual[0] + allowance)
    assert model.scores(array("h", x))[0] == pytest.approx(-distances.min(), rel=0.02)


@pytest.mark.parametrize("how", [{}, {"gap_s": 0.15}, {"background": lambda *how: 0.3 * hum(*how)}])
def test_it_hears_what_it_was_taught_and_nothing_else(heard, how):
    def scenario():
        model, x = taught(), sound("said")
        whole, monitor = model.monitor().feed(x), model.monitor()
        in_blocks = [name for at in range(0, len(x), 100) for name in monitor.feed(x[at : at + 100])]
        monitor.reset()
        return list(whole), in_blocks, [name for name in map(monitor.push, x) if name]

    assert heard(scenario, **how) == (TAUGHT,) * 3


def test_a_steady_noise_is_no_word_even_if_the_takes_are_mostly_breath(compiled):
    def scenario():
        model = taught(["on"])
        return model.monitor().feed(sound("hiss")), model.monitor().feed(sound("on"))

    random = np.random.default_rng(0)
    breaths = random.normal(0, 1, (5, 6000)) * np.repeat(random.uniform(0, 1, (5, 24)) ** 3, 250, axis=1)
    breaths[:, :1000] = breaths[:, 5000:] = 0
    compiled.put("on.raw", counts(breaths + random.normal(0, 0.05, breaths.shape)).tobytes())
    compiled.put("hiss.raw", counts(random.normal(0, 1, 3 * RATE)).tobytes())
    compiled.link.exec(KIT)
    in_hiss, in_takes = run(compiled, scenario)
    assert not in_hiss and in_takes


def test_it_hears_readings_that_16_bits_cannot_hold(heard):
    def scenario():
        from array import array

        model, x = taught(), sound("said")
        scaled = array("f", (value / 32768 for value in x)), array("i", (value << 12 for value in x))
        return [list(model.monitor().feed(block)) for block in scaled]

    assert heard(scenario) == [TAUGHT] * 2


def test_listening_allocates_nothing(heard):
    def scenario():
        monitor, x = taught().monitor(), sound("said")
        blocks, events = [x[at : at + 256] for at in range(0, len(x), 256)], [0]

        remaining = iter(blocks * 3)

        def listen():
            events[0] += len(monitor.feed(next(remaining)))

        return allocated(listen, 3 * len(blocks) - 2), events[0]

    allocation, events = heard(scenario)
    assert allocation == 0 and events >= 2 * len(TAUGHT)


def test_a_monitor_follows_what_is_learnt_later(heard):
    def scenario():
        model = taught(["on"])
        monitor = model.monitor()
        before = monitor.feed(sound("said"))
        for take in takes("left"):
            model.learn(take, "left")
        return before, monitor.feed(sound("said"))

    assert heard(scenario) == (("on",) * 3, ("left", "on", "on", "on", "left"))


def test_many_takes_leave_a_rare_way_of_saying_a_word(heard):
    def scenario():
        model = taught(["left"])
        for take in takes("off")[:2] + takes("on") * 10:
            model.learn(take, "on")
        return model.count(0), model.count(1), [model.classify(takes(x)[4]) for x in ("left", "off", "on")]

    assert heard(scenario) == (5, 12, ["left", "on", "on"])


def test_fit_a_file_and_learn_agree(heard):
    def scenario():
        words, model, x = ("on", "off", "left"), cf.Spotter(8000), takes("off")[0]
        rows = [list(take) for word in words for take in takes(word)]
        model.fit(cf.Dataset(rows, [word for word in words for _ in range(5)], shape=(1, 6000)))
        model.decline_limit = 1.5
        model.save("words.cfit")
        again = cf.load("words.cfit")
        scores = [dict(zip(each.classes, each.scores(x))) for each in (model, again, taught())]
        return scores, again.decline_limit, list(again.monitor().feed(sound("said")))

    (fitted, loaded, learnt), limit, events = heard(scenario)
    assert fitted == loaded == pytest.approx(learnt, rel=1e-4)
    assert (limit, events) == (1.5, TAUGHT)


@pytest.mark.parametrize("rate_hz", [8000, 16000])
def test_a_file_keeps_its_scores_at_either_rate(tmp_path, rate_hz):
    model, path = cf.Spotter(rate_hz), str(tmp_path / "on.cfit")
    model.learn(array("h", clip("on", 0)), "on")
    model.save(path)
    assert cf.load(path).scores(array("h", clip("on", 1))) == model.scores(array("h", clip("on", 1)))


def test_a_file_whose_frames_were_made_in_another_way_is_refused(tmp_path):
    model, path = cf.Spotter(RATE), str(tmp_path / "on.cfit")
    model.learn(array("h", clip("on", 0)), "on")
    cf.module("storage.writing").save(model, model.to_fields() | {"framing": 2}, path)
    with pytest.raises(ValueError, match="teach the words again"):
        cf.load(path)


def test_a_take_starts_with_the_frame_before_it_or_else_with_silence():
    x, model = clip("on", 0), cf.Spotter(RATE)
    model.learn(array("h", x[1400:]), "on")
    assert list(model.frames[:16]) == [96] + [128] * 15
    model.reset()
    model.learn(array("h", x), "on")
    shapes, first = reference.frames(x, RATE), (np.array(model.frames[:16]) - 128.0) / 127
    assert abs(shapes[:5] - first).max(1).min() < 0.01


def test_a_clip_needs_no_silence_before_its_word():
    model, x = cf.Spotter(RATE), array("h", np.pad(clip("on", 0)[1400:], (0, 2000)))
    model.learn(x, "on")
    assert model.scores(x)[0] > -0.01


def test_takes_that_are_given_twice_make_it_no_stricter():
    model, takes = cf.Spotter(RATE), [array("h", clip("left", seed)) for seed in range(2)]
    usual = []
    for _ in range(2):
        for take in takes:
            model.learn(take, "left")
        usual.append(model.usual[0])
    assert usual[1] == pytest.approx(usual[0])


@pytest.mark.parametrize("lead", [0, 1000])
@pytest.mark.parametrize("notes", [(400, 3000), (3000, 400)])
def test_a_soft_note_beside_silence_is_not_taken_for_the_room(notes, lead):
    chime = np.concatenate([np.sin(2 * np.pi * hz * np.arange(3072) / RATE) for hz in notes])
    model = cf.Spotter(RATE)
    model.learn(array("h", counts(np.pad(chime, (lead, 2000)))), "door")
    assert model.takes[1] >= len(chime) // 256


def test_a_later_click_is_no_part_of_a_take():
    x = np.pad(clip("on", 0), (0, 4000))
    plain, clicked = cf.Spotter(RATE), cf.Spotter(RATE)
    plain.learn(array("h", x), "on")
    x[9000:9200] = np.random.default_rng(0).normal(0, 300, 200)
    clicked.learn(array("h", x), "on")
    assert clicked.frames == plain.frames


def test_bad_input_is_refused_and_changes_nothing(heard):
    def scenario():
        from array import array

        model, take = taught(), takes("on")[0]
        before, broken = (list(model.classes), bytes(model.frames)), array("f", list(take))
        broken[2000] = float("nan")
        said = [
            refusal(ValueError, model.learn, array("h", bytes(8000)), "new"),
            refusal(ValueError, model.learn, broken, "new"),
            refusal(ValueError, model.learn, take[:100], "new"),
            refusal(ValueError, cf.Spotter(8000, ["yes", "no"]).learn, take, "on"),
            refusal(ValueError, cf.Spotter(8000).monitor),
            refusal(ValueError, model.monitor, hold=3),
        ]
        return said, before == (model.classes, bytes(model.frames))

    said, is_unchanged = heard(scenario)
    for text, part in zip(said, ("silent", "finite", "32 ms", "on", "no takes", "no hold"), strict=True):
        assert part in text
    assert is_unchanged


@pytest.mark.parametrize(("place", "value"), [(0, 3), (1, 999), (3, 4), (3, -1), (4, 0), (4, 999)])
def test_a_file_whose_takes_point_outside_it_is_refused(tmp_path, place, value):
    model, path = cf.Spotter(RATE), str(tmp_path / "on.cfit")
    model.learn(array("h", clip("on", 0)), "on")
    model.takes[place] = value
    model.save(path)
    with pytest.raises(ValueError, match="expected"):
        cf.load(path)


@pytest.mark.parametrize(
    "how",
    [
        "rate_hz=8000",
        "features=cf.MFCC(8000, 8000)",
        "rate_hz=8000, window=cf.Window(1, 6000, trigger_db=15)",
    ],
)
@pytest.mark.parametrize("words", [["on"], list(WORDS)])
def test_the_console_teaches_a_spotter_from_a_microphone(board_named, how, words):
    board, how = board_named("small"), how + ", path='spoken.cfit'"
    for word in words:
        board.put(f"{word}.raw", counts(stream([word] * 5, 1, gap_s=1.2)[0]).tobytes())
    board.put("said.raw", counts(stream(SAID, 99)[0]).tobytes())
    microphone = """
import chipfit as cf
from array import array
block = array("h", bytes(512))
def read():
    if file.readinto(block) < 512:
        raise EOFError
    return block
def lines(*pairs):
    global file
    for name, line in pairs:
        file = open(name + ".raw", "rb")
        yield line
"""
    # Each word is taught after a reboot.
    for word in words:
        lines = (word, f"learn {word} x5"), ("said", "save")
        board.link.exec(f"{microphone}cf.teach(read=read, {how}, commands=lines(*{lines}))")
        board.link.soft_reset()
    watching = f"try: cf.teach(read=read, {how}, commands=lines(('said', 'watch')))\nexcept EOFError: pass"
    shown = board.link.exec(microphone + watching)
    board.link.exec("cf.teach(path='spoken.cfit', commands=['reset', 'purge'])")
    assert shown.startswith("Spotter")
    assert shown.partition("Waiting for sound.")[2].split() == [name for name in SAID if name in words]
