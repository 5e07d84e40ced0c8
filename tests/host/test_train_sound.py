"""`chipfit train` on sound: noisy copies, and the kind that words get."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import resample_poly

from command_kit import IRIS, attempt, facts, output, refusal
from word_kit import RATE, WORDS, hum, say, stream, write, write_words

pytestmark = pytest.mark.usefixtures("in_own_folder")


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


def heard(model, board_port, names, **how):
    sound, spans = stream(names, 5, **how)
    Path("said.txt").write_text(
        "".join(f"{a}\t{b}\t{name}\n" for (a, b), name in zip(spans, names, strict=True))
    )
    arguments = model, write("said.wav", sound), "--live", "--labels", "said.txt"
    result = facts("evaluate", *arguments, "--port", board_port)
    return result["found"], result["false_alarms"]


def test_words_get_a_spotter_that_hears_them_close_together(train, board_port):
    result = train(write_words("words", 5), "--out", "words.cfit")
    assert (result["model"], result["noisy_copies"], result["accuracy"]) == ("spotter", 0, 1)
    assert heard("words.cfit", board_port, [*WORDS, "knock", "other"] * 4) == (12, 0)


@pytest.mark.parametrize(
    ("takes", "options", "kept"), [(5, (), 15), (5, ("--split", "random"), 12), (13, (), 30)]
)
def test_a_spotter_keeps_all_of_a_few_takes_once_it_is_tested(train, takes, options, kept):
    result = train(write_words("words", takes), *options, "--out", "words.cfit")
    assert result["held_out"] and result["test_learnt"] == (kept == 3 * takes)
    assert f"Spotter of {kept} takes" in output("inspect", "words.cfit")


def test_takes_that_were_learnt_after_the_test_never_test_it_again(train):
    train(write_words("words", 5), "--out", "words.cfit")
    assert train("words", "--from", "words.cfit")["test_samples"] == 0
    assert train(write_words("more", 5, seed=1), "--from", "words.cfit", "--out", "more.cfit")["held_out"]
    assert "Spotter of 30 takes" in output("inspect", "more.cfit")


def record_words(folder, files, takes=1, pause_s=(0.2, 0.8), rate=RATE, background=None):
    """As a person does, who starts and stops the recorder by hand."""
    random = np.random.default_rng(0)

    def pause():
        return np.zeros(int(random.uniform(*pause_s) * RATE))

    for word, file in product(WORDS, range(files)):
        sound = np.concatenate([pause(), *(x for _ in range(takes) for x in (say(word, random), pause()))])
        sound += background(sound, random) if background else random.normal(0, 0.003, len(sound))
        write(f"{folder}/{word}/{file}.wav", resample_poly(sound, rate, RATE), rate)
    return folder


def room(sound, random):
    return random.normal(0, 0.15, len(sound))


def room_that_fades_in(sound, random):
    return room(sound, random) * np.minimum(np.arange(len(sound)) / 800, 1) ** 2


def mains(sound, random):
    return 2 * np.sin(2 * np.pi * 50 * np.arange(len(sound)) / RATE) + random.normal(0, 0.003, len(sound))


def click_of_the_stop_key(sound, random):
    return np.pad(random.normal(0, 1, 100), (len(sound) - 150, 50)) + random.normal(0, 0.003, len(sound))


AS_PEOPLE_RECORD = {
    "in a noisy room": dict(files=5, background=room),
    "fading in": dict(files=5, pause_s=(0.5, 0.5), background=room_that_fades_in),
    "over mains hum": dict(files=5, background=mains),
    "amid long silence": dict(files=5, pause_s=(1, 5), background=click_of_the_stop_key),
    "on a phone": dict(files=5, pause_s=(0.5, 1), rate=48_000),
    "all in one file": dict(files=1, takes=5, pause_s=(0.5, 1.5), rate=44_100, background=room),
}


@pytest.mark.parametrize("how", AS_PEOPLE_RECORD.values(), ids=AS_PEOPLE_RECORD)
def test_words_are_heard_however_they_were_recorded(train, board_port, how):
    result = train(record_words("words", **how), "--out", "words.cfit")
    assert (result["model"], result["training_samples"], result["test_samples"]) == ("spotter", 12, 3)
    assert heard("words.cfit", board_port, [*WORDS, "knock", "other"] * 4) == (12, 0)
    assert (
        facts("evaluate", "words.cfit", "words", "--port", board_port)["confusion"]
        == (5 * np.eye(3)).tolist()
    )


@pytest.mark.parametrize("words", [["on"], ["on", "off", "left", "other"]])
def test_a_file_of_takes_is_named_after_its_word(train, board_port, words):
    for word in words:
        write(f"words/{word}.wav", stream([word] * 5, 0, gap_s=1)[0])
    train("words", "--out", "words.cfit")
    assert heard("words.cfit", board_port, [*words, "knock"] * 3) == (3 * len(words), 0)


def test_takes_with_no_pause_between_them_are_refused():
    for word in WORDS:
        write(f"words/{word}.wav", stream([word] * 20, 0, gap_s=0.1)[0])
    assert "leave a second between takes" in refusal("train", "words")


def test_a_phrase_fits_a_board_without_psram():
    random = np.random.default_rng(0)
    for word, take in product(WORDS, range(5)):
        phrase = np.concatenate([say(name, random) for name in ("on", word, "off")])
        write(f"phrases/{word}/{take}.wav", resample_poly(np.pad(phrase, 4000), 2, 1), 2 * RATE)
    result = facts("train", "phrases", "--board", "generic-s3")
    assert (result["model"], result["accuracy"]) == ("spotter", 1)


def test_the_user_is_told_how_takes_were_made(board_port):
    words = record_words("words", 1, 5, (0.5, 1.5), 44_100)
    said = output("train", words, "--out", "words.cfit", "--port", board_port)
    assert "Resampled to 16000 Hz" in said and "cut into their sounds" in said and "in 15 recordings" in said
    assert facts("inspect", "words.cfit")["rate_hz"] == 16_000
    said = output("train", words, "--rate", 22_050, "--out", "words.cfit", "--port", board_port)
    assert "Resampled" not in said and facts("inspect", "words.cfit")["rate_hz"] == 22_050


def test_takes_that_were_learnt_do_not_pass_for_a_test(train):
    words = record_words("words", 1, 5, (0.5, 1.5), 44_100)
    assert not train(words, "--test", words)["held_out"]


def test_only_a_spotter_has_its_sound_changed(train):
    train(record_words("words", 3, pause_s=(0.05, 0.1), rate=22_050), "--model", "lda", "--out", "lda.cfit")
    assert facts("inspect", "lda.cfit")["rate_hz"] == 22_050


def test_steady_sounds_of_several_lengths_are_no_words(train):
    random = np.random.default_rng(0)
    for take in range(10):
        length = 1000 + 200 * take
        write(
            f"fans/{take % 2}/{take}.wav",
            hum(length, random) * (take % 2) + random.normal(0, 1, length),
            22_050,
        )
    assert train("fans", "--out", "fans.cfit")["model"] == "mlp"
    stored = facts("inspect", "fans.cfit")
    assert (stored["rate_hz"], stored["trigger_db"]) == (22_050, None)


@pytest.mark.parametrize("options", [("--hidden", 8), ("--features", "mfcc"), ("--epochs", 3)])
def test_a_networks_options_ask_for_a_network(train, options):
    assert train(write_words("words", 5), *options, "--copies", 0)["model"] == "mlp"


def test_one_word_is_enough(train, board_port):
    write_words("words", 5)
    train("words/on", "--label-from", "{label}/*", "--out", "on.cfit")
    assert heard("on.cfit", board_port, ["on", "knock", "other"] * 3) == (3, 0)
    assert "needs two" in refusal("train", "words/on", "--label-from", "{label}/*", "--model", "lda")


def test_sounds_that_no_few_takes_stand_for_get_a_network(board_port):
    """Each is another tune, and only the range of its notes tells the class."""
    random = np.random.default_rng(0)
    for take in range(160):
        tones = np.repeat(random.uniform(*((200, 2400), (1200, 3600))[take % 2], 6), 400)
        write(f"tunes/{take % 2}/{take}.wav", np.pad(np.sin(2 * np.pi * tones.cumsum() / RATE), 400))
    said = output("train", "tunes", "--port", board_port)
    assert "vary too much for a spotter" in said and "Training mfcc" in said.replace("spectrum", "mfcc")


def test_a_spotter_learns_the_users_background(train, board_port):
    def hiss(length, random):
        return random.normal(0, 1.2, length)

    words, room = write_words("words", 6), write("room.wav", hiss(RATE, np.random.default_rng(1)))
    train(words, "--out", "plain.cfit")
    result = train(words, "--noise", room, "--out", "own.cfit")
    assert (result["model"], result["noisy_copies"]) == ("spotter", result["training_samples"])
    plain, own = (heard(f"{x}.cfit", board_port, [*WORDS] * 8, background=hiss) for x in ("plain", "own"))
    assert own[0] > plain[0] and not own[1], (plain, own)


def test_a_spotter_is_refused_a_table():
    assert "takes one channel of sound" in refusal("train", IRIS, "--model", "spotter")
