"""`chipfit train` on sound: noisy copies, and the kind that words get."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from command_kit import IRIS, attempt, facts, output, refusal

pytestmark = pytest.mark.usefixtures("in_own_folder")

RATE = 8000
# Each word is two vowels, and each vowel two resonances.
WORDS = {
    "on": ((570, 840), (300, 1300)),
    "off": ((570, 840), (2400, 3300)),
    "left": ((530, 1840), (2400, 3300)),
}


def say(word, random):
    parts = []
    for resonances in WORDS[word]:
        period = int(random.integers(55, 75))
        time = np.arange(int(random.uniform(0.14, 0.2) * RATE)) % period
        tones = sum(np.sin(2 * np.pi * hz * random.uniform(0.95, 1.05) * time / RATE) for hz in resonances)
        parts.append(tones * 0.93**time)
    sound = np.concatenate(parts)
    return sound / sound.std()


def hum(length, random):
    time = np.arange(length) / RATE
    return sum(np.sin(2 * np.pi * hz * time + random.uniform(0, 6)) for hz in (1800, 2450, 3250)) / 1.5**0.5


def write(path, sound, rate=RATE):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, (1500 * sound).astype("int16"), rate)
    return path


def write_words(folder, takes, seed=0, background=None):
    random = np.random.default_rng(seed)
    for word in WORDS:
        for take in range(takes):
            sound = np.pad(say(word, random), (200, RATE))[: RATE // 2]
            noise = background(len(sound), random) if background else random.normal(0, 0.003, len(sound))
            write(f"{folder}/{word}/{take}.wav", sound + noise)
    return folder


@pytest.fixture
def train(board_port):
    return lambda *arguments: facts("train", *arguments, "--port", board_port)


def test_noisy_copies_make_words_hold_up_in_a_hiss(train):
    noisy = write_words("noisy", 10, 1, lambda length, random: random.normal(0, 0.2, length))
    arguments = write_words("words", 15), "--model", "lda", "--test", noisy
    plain, usual = train(*arguments, "--copies", 0), train(*arguments)
    assert (plain["noisy_copies"], usual["noisy_copies"], usual["training_samples"]) == (0, 90, 45)
    assert plain["classify_accuracy"] < 0.8 and usual["classify_accuracy"] >= 0.9


def test_the_users_background_is_learnt_too(train):
    noisy = write_words("noisy", 10, 1, lambda length, random: 0.2 * hum(length, random))
    background = write("hum.wav", np.repeat(hum(RATE, np.random.default_rng(2)), 2), 2 * RATE)
    arguments = write_words("words", 15), "--model", "lda", "--test", noisy
    usual, own = train(*arguments), train(*arguments, "--noise", background)
    assert usual["classify_accuracy"] < 0.8 and own["classify_accuracy"] >= 0.9


def test_copies_flatter_neither_the_test_nor_the_search(train):
    """The labels mean nothing, so only a copy on the other side could beat chance."""
    random = np.random.default_rng(0)
    for take in range(80):
        tones = np.repeat(random.uniform(200, 3500, 6), 300)
        write(f"beeps/{take % 2}/{take}.wav", np.pad(np.sin(2 * np.pi * tones.cumsum() / RATE), 400))
    result = train("beeps", "--model", "mlp", "--features", "mfcc", "--copies", 6)
    assert (result["noisy_copies"], result["test_samples"]) == (6 * 64, 16)
    assert max(result["accuracy"], *(trial["score"] or 0 for trial in result["tried"])) < 0.8


def test_the_user_is_told(board_port):
    said = output("train", write_words("words", 5), "--model", "lda", "--port", board_port)
    assert "Adding 24 copies of the 12 training samples, shifted and mixed with made-up noise" in said


def test_a_small_flash_gets_fewer_copies():
    words = write_words("words", 5)
    result = attempt("train", words, "--model", "lda", "--copies", 100, "--board", "generic-s3")
    assert not result.status and "of the 1,200 noisy copies" in result.err


def test_a_steady_sound_gets_only_the_users_background(train):
    random = np.random.default_rng(0)
    write("fans/whining.wav", hum(2 * RATE, random))
    write("fans/healthy.wav", random.normal(0, 1, 2 * RATE))
    arguments = "fans", "--window", 512, "--model", "lda", "--features", "spectrum"
    own = train(*arguments, "--noise", write("room.wav", random.normal(0, 1, 100)))
    assert own["noisy_copies"] == 2 * own["training_samples"] and own["accuracy"] == 1
    assert train(*arguments)["noisy_copies"] == 0
    assert "Pass --noise FILE" in refusal("train", *arguments, "--copies", 2)


def test_bad_backgrounds_are_refused():
    words, silence = write_words("words", 3), write("silence.wav", np.zeros(100))
    assert "silence.wav holds no sound" in refusal("train", words, "--model", "lda", "--noise", silence)
    assert "iris.csv" in refusal("train", words, "--model", "lda", "--noise", IRIS)
    assert "are for sound files" in refusal("train", IRIS, "--noise", silence)
    write("room.wav", hum(100, np.random.default_rng(0)))
    refusal("train", words, "--model", "lda", "--noise", "room.wav", "--out", "room.wav", "--force")
