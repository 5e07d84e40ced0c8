"""A Spotter's module listens to the stream as the library does, and learns words in the field."""

import numpy as np
import pytest

from chipfit_host.build.standalone import standalone_module
from module_twins import KIT, Twins

RATE, CLIP = 8000, 4000
# Each word is two tones.
WORDS = {"up": (400, 1900), "down": (2300, 600), "flat": (1100, 3100)}
LISTENING = """
def sound(name):
    return array("h", content(name))
def heard(monitor):
    stream = memoryview(sound("stream"))
    return [name for at in range(0, len(stream), 500) for name in monitor.feed(stream[at : at + 500])]
"""


def said(word, random, length):
    times = [np.arange(int(random.uniform(0.14, 0.18) * RATE)) / RATE for _ in range(2)]
    pitches = [hz * random.uniform(0.97, 1.03) for hz in WORDS[word]]
    tones = np.concatenate([np.sin(2 * np.pi * hz * time) for hz, time in zip(pitches, times, strict=True)])
    return (np.pad(3000 * tones, (500, length))[:length] + random.normal(0, 20, length)).astype("<i2")


@pytest.fixture
def twins(compiled, bare, tmp_path):
    def scenario(rate, length):
        import chipfit as cf

        takes = [(sound(word + str(take)), word) for word in ("up", "down") for take in range(3)]  # noqa: F821
        model = cf.Spotter(rate)
        model.fit(cf.Dataset([x for x, _ in takes], [word for _, word in takes], shape=(1, length)))
        model.save("shipped.cfit")

    random = np.random.default_rng(0)
    files = {f"{word}{take}": said(word, random, CLIP) for word in WORDS for take in range(3)}
    files["stream"] = np.concatenate([said(word, random, 7000) for word in ("up", "flat", "down", "flat")])
    files["silence"] = np.zeros(CLIP, "<i2")
    for link in (compiled.link, bare):
        for name, readings in files.items():
            link.put(name, readings.tobytes())
    compiled.link.exec(KIT + LISTENING)
    compiled(scenario, RATE, CLIP)
    return Twins(compiled, bare, tmp_path)


def test_its_monitor_needs_no_trigger(twins):
    twins.module.put("model.mpy", standalone_module(twins.opened(twins.library, "shipped.cfit"), "x64"))
    twins.reboot()
    twins.module.exec(LISTENING)
    twins.library.exec("model = __import__('chipfit').load('shipped.cfit')")
    assert twins.both("heard(model.monitor())") == (["up", "down"],) * 2
    found, expected = twins.both("answers(model, [sound('up0'), sound('flat0')])")
    assert found == expected


def test_it_learns_a_word_while_it_listens_and_keeps_it(twins):
    twins.export(spare_classes=1)
    twins.module.exec(LISTENING)
    twins.run("monitor = model.monitor()")
    assert twins.both("heard(monitor)") == (["up", "down"],) * 2
    twins.both("[model.add_class('flat')] + [model.learn(sound('flat' + take), 'flat') for take in '012']")
    everything = ["up", "flat", "down", "flat"]
    assert twins.both("heard(monitor)") == (everything,) * 2
    found, expected = twins.both("answers(model, [sound('up0'), sound('flat0')])")
    assert found == expected
    assert (
        twins.both("outcome(model.learn, sound('silence'), 'up')") == ("ValueError: this take is silent",) * 2
    )

    twins.module.exec("model.save('learnt.cfit')")
    twins.library.put("learnt.cfit", twins.module.get("learnt.cfit"))
    twins.library.exec("model = cf.load('learnt.cfit')")
    twins.reboot()
    twins.module.exec(LISTENING + "model.load('learnt.cfit')")
    assert twins.both("heard(model.monitor())") == (everything,) * 2

    twins.module.put("shipped.cfit", twins.library.get("shipped.cfit"))
    twins.module.exec("model.load('shipped.cfit')")
    assert twins.module.eval("heard(model.monitor())") == ["up", "down"]
