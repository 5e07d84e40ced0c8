"""A camera's frame gives the sample that the computer makes of the same picture in a file."""

import numpy as np
import pytest
from PIL import Image, ImageOps

import chipfit as cf
from chipfit_host.build.standalone import standalone_module
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.readers import datafiles, sources
from chipfit_host.targets import unix_target
from command_kit import output
from exchange.lite import Lite

# By how many levels the file's pixels may differ: they are rounded before the mean, and a frame's after it.
FORMATS = {"rgb565": 1, "rgb565le": 1, "rgb888": 0, "yuv422": 2, "grey": 0}
MODELS = {
    "colour": lambda: Lite(12, 16, 3).conv(2, 3).mean(),
    "planes": lambda: Lite(3, 12, 16).transpose(2, 3, 1).conv(2, 3).mean(),
    "grey": lambda: Lite(12, 16, 1).conv(2, 3).mean(),
}
SIZES = [(16, 12), (54, 30), (22, 51), (20, 15), (10, 9), (2, 1)]


@pytest.fixture(scope="module", params=["compiled", "python"])
def link(request):
    with open_board(BoardOptions(kernels=request.param)) as link:
        link.exec("import chipfit as cf\nfrom array import array")
        yield link


def shot(format, width, height):
    """A buffer of noise, and the picture that Pillow reads in it."""
    noise, size = np.random.default_rng(width).integers(0, 256, (height, width, 3), np.uint8), (width, height)
    if format == "yuv422":
        # Within the colours that RGB has.
        pairs = noise[..., :2] // (2, 4) + (64, 96)
        colours = pairs[..., 1].reshape(height, -1, 2).repeat(2, 1)
        picture = Image.frombytes(
            "YCbCr", size, np.dstack([pairs[..., 0], colours]).astype(np.uint8).tobytes()
        )
        return pairs.astype(np.uint8).tobytes(), picture.convert("RGB")
    if format.startswith("rgb565"):
        picture = Image.frombytes("RGB", size, noise[..., :2].tobytes(), "raw", "BGR;16")
        return noise[..., [0, 1] if format == "rgb565le" else [1, 0]].tobytes(), picture
    picture = Image.fromarray(noise[..., 0] if format == "grey" else noise)
    return picture.tobytes(), picture


def as_read(path, picture):
    picture.save(file := path.with_name("picture.png"))
    inputs = datafiles.inputs_of(cf.load(str(path)))
    return sources.read_for_model([file], inputs, sources.DataOptions(), labelled=False).values[0]


def made(imported, name):
    model, path = imported(MODELS[name]().file())
    model.reading["pixels"] = [0, 255]
    model.save(path)
    return path


def load(link, path):
    link.put("net.cfit", path.read_bytes())
    link.exec("model = cf.load('net.cfit')")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", MODELS)
def test_a_frame_is_the_picture_as_a_file(link, imported, name, format):
    load(link, path := made(imported, name))
    for width, height in SIZES:
        buffer, picture = shot(format, width, height)
        found = link.eval(f"list(model.frame({width}, {height}, {format!r})({buffer}))")
        np.testing.assert_allclose(found, as_read(path, picture), atol=FORMATS[format] + (width < 16), rtol=0)


@pytest.mark.parametrize("size", [(320, 240), (100, 160), (40, 20), (24, 18)])
def test_an_imported_network_sees_the_middle_of_a_picture(imported, size):
    picture = Image.merge("RGB", [Image.linear_gradient("L").rotate(x) for x in (0, 90, 180)]).resize(size)
    expected = np.asarray(ImageOps.fit(picture, (16, 12), Image.Resampling.BILINEAR)).ravel()
    assert np.abs(as_read(made(imported, "colour"), picture) - expected).max() < 3 + 128 / min(size)


@pytest.mark.parametrize(
    "options", [["--model", "sefr"], ["--model", "cnn"], ["--backbone", "imported.cfit"]]
)
def test_so_it_is_for_models_that_chipfit_trains(link, imported, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    model, path = imported(MODELS["colour"]().dense(2).file())
    model.reading["pixels"] = [0, 255]
    model.save(path)
    for at in range(8):
        (folder := tmp_path / "photos" / "ab"[at % 2]).mkdir(parents=True, exist_ok=True)
        shot("rgb888", 50 + at, 20)[1].save(folder / f"{at}.png")
    output("train", "photos", *options, "--out", "mine.cfit", "--split", "none")
    load(link, path := tmp_path / "mine.cfit")
    buffer, picture = shot("rgb888", 70, 40)
    assert link.eval(f"list(model.frame(70, 40, 'rgb888')({buffer}))") == as_read(path, picture).tolist()
    assert link.eval("model.reading.get('crop')") == (1 if "--backbone" in options else None)


def test_a_model_on_a_backbone_takes_frames_as_the_network_does(link, imported):
    model, path = imported(MODELS["colour"]().dense(2).file())
    model.reading["pixels"] = [0, 255]
    model.save(path)
    load(link, path)
    link.exec(f"buffer, b = {shot('grey', 54, 30)[0]}, model.backbone()\nnew = cf.LDA(2, 2, features=b)")
    assert link.eval("new.frame(54, 30, 'grey')(buffer) == model.frame(54, 30, 'grey')(buffer)")


def test_a_module_takes_frames_in_any_kind_of_buffer(link, imported):
    load(link, path := made(imported, "planes"))
    link.put("seeing.mpy", standalone_module(cf.load(str(path)), unix_target().name))
    link.exec(f"import seeing\nx = {shot('rgb565', 54, 30)[0]}")
    expected = link.eval("list(model.frame(54, 30, 'rgb565')(x))")
    for owner in "model", "seeing":
        for buffer in (
            "bytearray(x)",
            "memoryview(b'?' + x)[1:]",
            "memoryview(array('b', x))",
            "array('H', x)",
        ):
            assert link.eval(f"list({owner}.frame(54, 30, 'rgb565')({buffer}))") == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.frame(32, 24, "jpeg"), "format: expected one of rgb565"),
        (lambda model: model.frame(0, 24, "grey"), "width: expected 1 to"),
        (lambda model: model.frame(33, 24, "yuv422"), "an even one"),
        (
            lambda model: model.frame(32, 24, "rgb565")(bytes(768)),
            "the 1536 bytes of 32 x 24 rgb565, got 768",
        ),
        (lambda model: model.frame(32, 24, "grey")(None), "the camera gave none"),
        (lambda model: cf.SEFR(4, 2).frame(32, 24, "grey"), "a model of grey or colour images"),
    ],
)
def test_what_does_not_fit_is_refused(imported, call, message):
    with pytest.raises(ValueError, match=message):
        call(cf.load(str(made(imported, "colour"))))


def test_an_unknown_range_of_pixels_is_not_guessed(imported):
    with pytest.raises(ValueError, match="--pixels"):
        cf.load(str(imported(MODELS["colour"]().file())[1])).frame(32, 24, "grey")
