"""Sound and images."""

import wave

import numpy as np
import pytest
import soundfile
from PIL import Image

import chipfit
from chipfit_host.errors import ChipfitError
from chipfit_host.readers import ModelInputs, ReadOptions, datafiles, make_samples, read_table, sources
from chipfit_host.readers.sources import DataOptions


def tone(length, hz=500, rate=8000):
    return (8000 * np.sin(2 * np.pi * hz * np.arange(length) / rate)).round().astype("<i2")


@pytest.fixture
def wav(write):
    def wav(name, counts, rate=8000):
        with wave.open(str(path := write(b"", name)), "wb") as file:
            file.setparams((counts.size // len(counts), 2, rate, 0, "NONE", ""))
            file.writeframes(counts.astype("<i2").tobytes())
        return path

    return wav


def test_a_clip_is_a_sample_padded_with_silence(wav, write, tmp_path):
    for at, name in enumerate(["yes/a", "yes/b", "no/a", "no/b"]):
        wav(f"{name}.wav", np.concatenate([np.zeros(200), tone(800 + 80 * at)]))
    write("1,2\n", "results.csv")
    samples = make_samples(read_table(tmp_path))
    assert (samples.shape, samples.labels) == ((1, 1240), ["no", "no", "yes", "yes"])
    assert (samples.rate_hz, samples.medium, samples.trigger_db, samples.hop) == (8000, "sound", 15, None)
    assert samples.values[2].tolist() == [0] * 200 + tone(800).tolist() + [0] * 240


def test_a_long_clip_is_cut_to_its_loudest_stretch(wav):
    path = wav(
        "a.wav", np.concatenate([np.zeros(900), np.full(400, 900) * (-1) ** np.arange(400), np.zeros(600)])
    )
    samples = sources.read_for_model([path], ModelInputs((1, 800), rate_hz=8000), DataOptions())
    assert np.count_nonzero(samples.values) == 400


def test_windows_slide_along_a_steady_sound(wav):
    paths = [wav("good.wav", tone(4096, rate=12000), 12000), wav("worn.wav", tone(4096, 900), 12000)]
    samples = make_samples(read_table(paths), window=1024)
    assert (len(samples), samples.classes, samples.rate_hz) == (14, ["good", "worn"], 12000)
    assert samples.values[8].tolist() == tone(4096, 900)[512:1536].tolist()
    assert make_samples(read_table(paths)).trigger_db is None


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_24", "FLOAT"])
def test_every_depth_gives_16_bit_counts(tmp_path, subtype):
    soundfile.write(tmp_path / "a.wav", tone(100) / 32768, 8000, subtype)
    assert np.abs(read_table(tmp_path / "a.wav").values[:, 0] - tone(100)).max() <= 256 * (
        subtype == "PCM_U8"
    )


def test_stereo_is_mixed_unless_both_channels_are_asked_for(wav):
    path = wav("a.wav", np.array([[100, 300], [-50, 50]]))
    assert read_table(path).values.tolist() == [[200], [0]]
    assert sources.read_samples([path], DataOptions(channels=2)).values.tolist() == [[100, -50, 300, 50]]


def test_sound_is_resampled_without_folding_high_tones_down(wav):
    fast = wav("fast.wav", tone(1600, rate=16000) + tone(1600, 6000, 16000), 16000)
    for samples in (
        make_samples(read_table([fast, wav("slow.wav", tone(800))])),
        make_samples(read_table(fast, ReadOptions(rate_hz=8000))),
        sources.read_for_model([fast], ModelInputs((1, 800), rate_hz=8000), DataOptions()),
    ):
        assert samples.rate_hz == 8000 and np.abs(samples.values[0] - tone(800)).max() <= 2


@pytest.fixture
def picture(write):
    def picture(name, pixels, **keywords):
        Image.fromarray(np.asarray(pixels)).save(path := write(b"", name), **keywords)
        return path

    return picture


def halves(left, right, side=64):
    return np.array([[left] * (side // 2) + [right] * (side // 2)] * side, np.uint8)


def test_images_shrink_to_a_small_size_with_channels_first(picture, tmp_path):
    picture("red/a.png", halves((255, 0, 0), (0, 0, 0)))
    picture("blue/a.jpg", halves((0, 0, 255), (0, 0, 255), 100))
    samples = make_samples(read_table(tmp_path))
    assert (samples.shape, samples.labels, samples.medium) == ((3, 32, 32), ["blue", "red"], "images")
    blue, red = samples.values.reshape(2, 3, 32, 32)
    assert (red[:, 5, 2].tolist(), red[:, 5, 30].tolist()) == ([255, 0, 0], [0, 0, 0])
    assert np.abs(blue[:, 9, 9] - [0, 0, 255]).max() <= 2


def test_small_grey_images_stay_as_they_are(picture):
    pixels = np.arange(48, dtype=np.uint8).reshape(6, 8)
    samples = make_samples(
        read_table([picture("a.png", pixels), picture("b.png", pixels.astype(np.uint16) << 8)])
    )
    assert (samples.shape, samples.values.tolist()) == ((1, 6, 8), [list(range(48))] * 2)


@pytest.mark.parametrize(
    ("model", "values"),
    [
        (ModelInputs((3, 1, 2)), [255, 0, 0, 0, 0, 255]),
        (ModelInputs((1, 2, 3), channels_last=True, pixels=[-1, 1]), [1, -1, -1, -1, -1, 1]),
        (ModelInputs((1, 1, 2)), [76, 29]),
    ],
)
def test_images_take_a_models_form(picture, model, values):
    paths = [
        picture(name, halves((255, 0, 0), (0, 0, 255), 2))
        for name in ("nut_1.png", "nut_2.png", "bolt_1.png")
    ]
    samples = sources.read_samples(paths, DataOptions(), shaped_for=model)
    assert (samples.shape, samples.values[0].tolist(), samples.classes) == (
        model.shape,
        values,
        ["nut", "bolt"],
    )


def test_a_photograph_is_turned_upright_and_a_drawing_is_on_white(picture):
    exif = Image.Exif()
    exif[0x0112] = 3  # upside down
    assert make_samples(read_table(picture("a.png", halves(0, 200, 2), exif=exif))).values.tolist() == [
        [200, 0, 200, 0]
    ]
    drawing = picture("b.png", halves((0, 0, 0, 255), (0, 0, 0, 0), 2))
    assert make_samples(read_table(drawing)).values.tolist() == [[0, 255, 0, 255]]


@pytest.mark.parametrize("name", ["a.wav", "a.png"])
def test_damaged_media_is_named(write, name):
    with pytest.raises(ChipfitError, match=name):
        read_table(write(b"RIFF junk", name))


def test_a_huge_image_is_refused_before_it_is_decoded(tmp_path):
    Image.new("1", (10_000, 10_000)).save(tmp_path / "a.png")
    with pytest.raises(ChipfitError, match=r"a\.png has 100,000,000 pixels"):
        read_table(tmp_path / "a.png")


def test_a_huge_photograph_is_decoded_at_a_fraction_of_its_size(tmp_path):
    Image.new("L", (9_000, 9_000), 200).save(tmp_path / "a.jpg")
    assert make_samples(read_table(tmp_path / "a.jpg")).values.tolist() == [[200] * 32 * 32]


def test_a_model_that_takes_images_flat_reads_new_images(picture, write):
    paths = [picture(f"{name}.png", halves((9 * len(name), 0, 5), (0, 7, 0), 4)) for name in ("nut", "bolt")]
    samples = make_samples(read_table(paths))
    model = chipfit.SEFR(48, 2)
    model.fit(datafiles.load(write(datafiles.encode(samples), "a.cfit")))
    again = sources.read_for_model(paths, datafiles.inputs_of(model), DataOptions())
    assert (again.values.tolist(), again.labels) == (samples.values.tolist(), ["nut", "bolt"])
