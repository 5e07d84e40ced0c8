"""A made-up voice, its words, and rooms for it to speak in."""

from pathlib import Path

import numpy as np
import soundfile

RATE = 8000
# Each word is two vowels, and each vowel two resonances.
WORDS = {
    "on": ((570, 840), (300, 1300)),
    "off": ((570, 840), (2400, 3300)),
    "left": ((530, 1840), (2400, 3300)),
}
UNTAUGHT = ((1100, 2000), (350, 2800))


def say(word, random):
    """A word that is not in WORDS is the untaught one."""
    parts = []
    for resonances in WORDS.get(word, UNTAUGHT):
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
    soundfile.write(path, counts(sound), rate)
    return path


def write_words(folder, takes, seed=0, background=None):
    random = np.random.default_rng(seed)
    for word in WORDS:
        for take in range(takes):
            sound = np.pad(say(word, random), (200, RATE))[: RATE // 2]
            noise = background(len(sound), random) if background else random.normal(0, 0.003, len(sound))
            write(f"{folder}/{word}/{take}.wav", sound + noise)
    return folder


def knock(random):
    return 3 * random.normal(0, 1, 1500) * np.exp(-np.arange(1500) / 300)


def stream(names, seed, gap_s=0.25, background=None):
    """A second of the room, and then each word or "knock"; and the seconds at which each starts and ends."""
    random, parts, spans = np.random.default_rng(seed), [np.zeros(RATE)], []
    for name in names:
        start, sound = sum(map(len, parts)), knock(random) if name == "knock" else say(name, random)
        spans.append((start / RATE, (start + len(sound)) / RATE))
        parts += [sound, np.zeros(int(gap_s * RATE))]
    sound = np.concatenate([*parts, np.zeros(RATE)])
    return sound + random.normal(0, 0.01, len(sound)) + (
        background(len(sound), random) if background else 0
    ), spans


def counts(sound):
    """As a microphone gives them."""
    return (1500 * sound).astype("<i2")
