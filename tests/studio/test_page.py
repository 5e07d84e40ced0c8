"""`chipfit studio`, as a person uses it in Chromium."""

import http.client
import io
import signal
import socket
import wave
from urllib.parse import urlsplit

import numpy as np
import pytest
import soundfile
from PIL import Image
from playwright.sync_api import expect

import chipfit as cf
from chipfit_host.device.board import BoardOptions, serve_virtual_board
from chipfit_host.device.link.link import Link
from console_kit import prepare
from exchange.lite import Lite
from host.fake_devices import Cable
from studio_kit import Person, address_of, chromium

# A jolt every 60 readings. Once there is a file called reset, the board does that.
SENSOR = """
import machine, os
rate_hz, window, step = 200, cf.Window(2, 16, trigger=1), 0
def read():
    global step
    step += 1
    if step % 60 == 30 and "reset" in os.listdir() and len(lesson.store) == 3:
        os.remove("reset")
        machine.reset()
    return (5 * (step % 60 > 50), 0.01 * (step % 3))
"""
# Its frames are red in RGB565, and blue once there is a file of that name.
CAMERA = """
import os
frame = cf.load("seeing.cfit").frame(32, 24, "rgb565")
def read():
    return frame(bytes((0, 31) if "blue" in os.listdir() else (248, 0)) * (32 * 24))
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def board():
    with serve_virtual_board(BoardOptions(profile="generic-s3")) as port:
        yield port


@pytest.fixture
def studio(chipfit, browser):
    """Starts the command, and gives a person at its page. Neither may meet an error."""
    people = []

    def start(*arguments, **options):
        process = chipfit.start("studio", "--no-browser", *arguments)
        people.append(person := Person(browser, address_of(process), **options))
        person.process = process
        return person

    yield start
    for person in people:
        person.page.close()
        if person.process.poll() is None:
            assert "Traceback" not in leave(person)
        assert person.faults == []


def leave(person):
    person.process.send_signal(signal.SIGINT)
    said = person.process.communicate(timeout=120)[1]
    assert person.process.returncode == 0, said
    return said


def fetch(person, take, part):
    address = person.page.get_by_label(f"Take {take}", exact=True).first.locator("img").get_attribute("src")
    return person.page.request.get(person.address[:-1] + address.replace("picture", part)).body()


def test_the_example_is_taught_mended_trained_and_downloaded(studio, chipfit, tmp_path):
    person = studio("--out", "kept.cfit")
    page = person.page
    expect(page.get_by_label("Signal").locator("polyline")).to_have_count(3)
    expect(page.get_by_label("Trigger").locator("rect").first).to_be_visible()
    person.press("Record", person.group("shake"))
    person.sees("1 take", person.group("shake"))
    person.press("Learn 47 recordings at once")
    person.sees("16 takes", person.group("shake"))
    person.relabel(1, "lift")
    person.press("Take 2")
    person.press("Delete")
    person.sees("15 takes", person.group("circle"))
    person.press("Train")
    person.sees("It gets 47 of its 47 takes right.")
    expect(page.get_by_label("Loss").locator("polyline")).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="17")).to_have_text("lift17··")
    expect(person.group("Takes that it is least sure of").get_by_role("button").first).to_have_attribute(
        "aria-label", "Take 1"
    )
    page.wait_for_function("/^circle\\s+circle\\s+\\d+%[^.]*is of circle/m.test(document.body.innerText)")
    person.press("Undo")
    person.sees("The takes have changed since it was trained.")
    assert sorted(cf.load(str(person.download("model.cfit"))).classes) == ["circle", "lift", "shake"]
    module = person.download("my_model.mpy").read_bytes()
    leave(person)
    chipfit("export", "kept.cfit", "my_model.mpy")
    assert module == (tmp_path / "my_model.mpy").read_bytes()


def test_it_takes_turns_with_teach_and_labels_stay_text(studio, chipfit, board):
    prepare(board)
    markup = "<img src=x onerror=alert(1)> {{7*7}} é'"
    rows = [f'learn "{markup}" {x} 1' for x in (1, 2, 3, 21)] + [f"learn b {x} 1" for x in (20, 22, 23, 24)]
    chipfit("teach", "--port", board, "--model", "lda", input="\n".join(rows) + "\n")
    person = studio("--port", board, width=360)
    page = person.page
    person.sees("4 takes", person.group(markup))
    person.press("Train")
    person.sees("It gets 7 of its 8 takes right.")
    expect(page.get_by_role("row").nth(1)).to_have_text(markup + "31")
    expect(page.locator("img[src=x]")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    person.relabel(4, "b", person.group("Takes that it gets wrong"))
    expect(person.group("Takes that it gets wrong")).to_have_count(0)
    person.press("Rename", person.group(markup))
    page.get_by_label("New name").fill("small one")
    page.get_by_label("New name").press("Enter")
    person.sees("3 takes", person.group("small one"))
    person.types("forget 99")
    person.sees("There is no sample '99'")

    page.get_by_role("switch").click()
    person.sees("has let go of the board")
    said = chipfit("teach", "--port", board, input="learn c 50 1\n").stdout
    assert "small one: 3 samples" in said and "b: 5 samples" in said
    page.get_by_role("switch").click()
    person.sees("1 take", person.group("c"))
    person.press("Forget the class", person.group("b"))
    expect(person.group("b")).to_have_count(0)


def test_new_pictures_leave_the_buttons_in_place(studio, chipfit, board):
    prepare(board)
    chipfit("teach", "--port", board, input="".join(f"learn a {x} 1\n" for x in range(9)))
    person = studio("--port", board)
    page = person.page
    person.sees_pictures()
    button = person.group("a").get_by_role("button", name="Rename").element_handle()
    picture = page.get_by_label("Take 1", exact=True).locator("img")
    page.get_by_role("switch").click()
    person.sees("has let go of the board")
    before = picture.get_attribute("src")
    page.get_by_role("switch").click()
    expect(picture).not_to_have_attribute("src", before)
    person.sees_pictures()
    assert button.evaluate("button => button.isConnected")


def test_it_recovers_from_a_reset_and_an_unplugged_cable_with_every_take(studio, board, tmp_path):
    prepare(board, {"/reset": ""})
    (tmp_path / "sensor.py").write_text(SENSOR)
    socket_ = tmp_path / "usb"
    with Cable(board) as cable:
        socket_.symlink_to(cable.port)
        person = studio("--port", socket_, "--setup", "sensor.py")
        person.page.get_by_role("button", name="10 at a time").click()
        person.record_new("jolt")
        person.sees("The board restarted")
        person.sees("Connected again. The board has 3 takes.")
        person.press("Record", person.group("jolt"))
        person.sees("jolt: 5 samples")
        socket_.unlink()
    person.sees("Waiting for it", person.page.get_by_role("alert"))
    expect(person.page.get_by_role("button", name="Train")).to_be_disabled()
    shown = person.group("jolt").get_by_role("button", name="Take").count()
    with Cable(board) as cable:
        socket_.symlink_to(cable.port)
        person.waits()
        assert person.group("jolt").get_by_role("button", name="Take").count() >= shown >= 5
        person.sees_pictures()
        person.record_new("more")
        person.sees("more: 1 sample")
        person.press("Stop")
        person.sees("Stopped.")
        leave(person)


def test_of_2000_takes_it_fetches_only_those_in_sight(studio, board):
    prepare(board)
    with Link(board) as link:
        values = np.arange(2000)[:, None] % 4 + np.random.default_rng(0).normal(0, 0.1, (2000, 8))
        link.put("/model.samples/values", values.astype("<f4").tobytes())
        link.put("/model.samples/labels", b"8\n" + b"a\nb\nc\nd\n" * 500)
    person = studio("--port", board)
    person.sees("500 takes", person.group("d"))
    person.sees_pictures()
    assert person.page.locator("img").count() == 4 * 16
    person.group("a").get_by_role("button", name="Last page").click()
    person.press("Take 1")
    person.sees(", ".join(f"{value:g}" for value in values[0].astype("f4")))
    person.press("Delete")
    person.sees("499 takes", person.group("a"))
    person.press("Train")
    person.sees("of its 1,999 takes right.")


def test_a_word_can_be_heard(studio, tmp_path):
    random, seconds = np.random.default_rng(0), np.arange(16000) / 16000
    for name, pitch in (("low", 400), ("high", 1500)):
        (tmp_path / "words" / name).mkdir(parents=True)
        for take in range(5):
            word = 0.4 * np.sin(2 * np.pi * pitch * seconds) * (abs(seconds - 0.4) < 0.15)
            soundfile.write(
                tmp_path / f"words/{name}/{take}.wav", word + random.normal(0, 0.002, 16000), 16000
            )
    person = studio("words")
    person.press("Record", person.group("low"))
    person.press("Learn 7 recordings at once")
    person.sees("4 takes", person.group("high"))
    person.sees_pictures()
    person.press("Take 1")
    person.page.wait_for_function("document.querySelector('audio')?.played.length")
    person.page.keyboard.press("Escape")
    with wave.open(io.BytesIO(fetch(person, 1, "sound"))) as heard:
        sound = np.frombuffer(heard.readframes(heard.getnframes()), "<i2")
        assert (heard.getframerate(), len(sound), abs(np.fft.rfft(sound)).argmax()) == (8000, 8000, 400)
    person.press("Train")
    person.sees("It gets 8 of its 8 takes right.")
    person.page.wait_for_function("/^high\\s+high\\s+\\d+%[^.]*is of high/m.test(document.body.innerText)")


@pytest.mark.parametrize("kind", [(), ("--model", "sefr")])
def test_images_are_shown_as_pictures(studio, chipfit, tmp_path, kind):
    for name, channel in (("red", 0), ("blue", 2)):
        (tmp_path / "things" / name).mkdir(parents=True)
        for take in range(5):
            pixels = np.full((12, 16, 3), 10 * take, np.uint8)
            pixels[:4, :, channel] = 250
            Image.fromarray(pixels).save(tmp_path / f"things/{name}/{take}.png")
    person = studio("things", "--out", "things.cfit", *kind)
    expect(person.page.get_by_label("Signal").locator("img")).to_be_visible()
    person.press("Record", person.group("red"))
    person.press("Learn 7 recordings at once")
    person.sees("4 takes", person.group("blue"))
    shown = np.asarray(Image.open(io.BytesIO(fetch(person, 1, "picture"))))
    assert any(np.array_equal(shown, Image.open(path)) for path in (tmp_path / "things/red").iterdir())
    person.press("Train")
    person.sees("It gets 8 of its 8 takes right.")
    leave(person)
    assert "blue" in chipfit("predict", "things.cfit", "things/blue/0.png").stdout


def test_a_cameras_frames_are_shown_and_learnt_behind_a_backbone(studio, chipfit, board, tmp_path):
    prepare(board)
    seeing = Lite(16, 16, 3).then("MUL", [1 / 255]).conv(8, 3, 2, activation="RELU").mean().dense(2)
    (tmp_path / "seeing.tflite").write_bytes(seeing.file())
    (tmp_path / "camera.py").write_text(CAMERA)
    chipfit("import", "seeing.tflite", "seeing.cfit")
    chipfit("push", "seeing.cfit", "--port", board)
    person = studio("--port", board, "--setup", "camera.py", "--backbone", "seeing.cfit", "--model", "lda")
    expect(person.page.get_by_label("Signal").locator("img")).to_be_visible()
    person.types("learn red x3")
    person.sees("3 takes", person.group("red"))
    shown = np.asarray(Image.open(io.BytesIO(fetch(person, 1, "picture"))))
    assert shown.shape == (16, 16, 3) and (shown == (255, 0, 0)).all()

    person.page.get_by_role("switch").click()
    person.sees("has let go of the board")
    with Link(board) as link:
        link.put("blue", b"")
    person.page.get_by_role("switch").click()
    person.sees("3 takes", person.group("red"))
    person.types("learn blue x3")
    person.sees("3 takes", person.group("blue"))
    person.press("Train")
    person.sees("It gets 6 of its 6 takes right.")


def test_it_answers_only_its_own_page_on_loopback(chipfit):
    own = urlsplit(address_of(chipfit.start("studio", "--no-browser"))).netloc
    port = int(own.partition(":")[2])
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    upgrade["Sec-WebSocket-Key"] = "A" * 22 + "=="

    def answer(path, headers):
        connection = http.client.HTTPConnection(own, timeout=60)
        connection.request("GET", path, headers=headers)
        return connection.getresponse()

    def statuses(**headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        live = answer("/_nicegui_ws/socket.io/?EIO=4&transport=websocket", headers | upgrade)
        return answer("/", headers).status, live.status

    assert statuses(Origin=f"http://{own}") == statuses(Host=f"localhost:{port}") == (200, 101)
    assert statuses(Host=f"other.invalid:{port}", Origin=f"http://other.invalid:{port}") == (403, 403)
    assert statuses(Origin="http://other.invalid") == statuses(Origin="null") == (403, 403)
    assert (
        statuses(Origin=f"http://127.0.0.1:{port + 1}") == statuses(Sec_Fetch_Site="cross-site") == (403, 403)
    )
    assert answer("/", {}).headers["X-Frame-Options"] == "DENY"
    assert answer("/takes/x/1/picture", {}).status == 404
    assert own.startswith("127.0.0.1:")


def test_what_cannot_work_is_refused_at_once(chipfit, tmp_path):
    (tmp_path / "sensor.py").write_text("raise OSError('no sensor answers')")
    (tmp_path / "amounts.csv").write_text("x,y\n" + "".join(f"{x},{x * 1.37}\n" for x in range(40)))
    assert "no sensor answers" in chipfit.fails("studio", "--setup", "sensor.py")
    assert "--setup" in chipfit.fails("studio", "amounts.csv", "--setup", "sensor.py")
    assert "teaches classes" in chipfit.fails("studio", "amounts.csv", "--target", "y")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in chipfit.fails("studio", "--http-port", taken.getsockname()[1])
