"""`chipfit doctor --report`."""

import getpass
import re
from pathlib import Path

import pytest

from chipfit_host.bench import report
from chipfit_host.errors import BoardRestarted
from command_kit import attempt, output, refusal

pytestmark = pytest.mark.usefixtures("in_own_folder")


def test_each_time_stands_beside_its_estimate(board_port):
    output("doctor", "--port", board_port, "--report", "report.txt")
    text = Path("report.txt").read_text()
    assert re.search("^ok +backend", text, re.MULTILINE) and "Could not" not in text
    for title in "mlp-small: a prediction", "mlp-small: a step of training", "predict on a list of 4":
        row = next(line for line in text.splitlines() if line.startswith(title))
        measured, estimate, ratio = map(float, row.removeprefix(title).replace(",", "").split()[:3])
        assert measured > 0 and ratio == pytest.approx(measured / estimate, rel=0.02, abs=0.01)
    assert "int8 ResNet" in text and "RAM for SEFR" in text
    assert board_port not in text and not re.search(r"/\w+/", text)


def test_a_crash_is_reported_and_ctrl_c_keeps_what_there_is(board_port, monkeypatch):
    def board_times(link, names):
        if names == ["mlp-small"]:
            raise BoardRestarted(f"The board on {link.port} restarted (PANIC).")
        if names == ["mlp-wide"]:
            raise KeyboardInterrupt
        return {names[0]: {"predict_us": 40, "step_us": 2000}}

    monkeypatch.setattr(report.timing, "board_times", board_times)
    assert attempt("doctor", "--port", board_port, "--report", "report.txt").status
    text = Path("report.txt").read_text()
    assert "Could not measure mlp-small: The board on [hidden] restarted (PANIC)." in text
    assert "mlp-digits: a prediction" in text and "Interrupted while measuring mlp-wide" in text


def test_no_board_gives_a_report_too_which_replaces_only_a_report(tmp_path):
    arguments = "doctor", "--port", tmp_path / "usbmodem5A7B", "--report", "report.txt"
    for _ in range(2):
        assert "There is no port" in refusal(*arguments)
    text = Path("report.txt").read_text()
    assert "failed   port" in text and "5A7B" not in text
    Path("report.txt").write_text("mine")
    assert "would be lost" in refusal(*arguments) and Path("report.txt").read_text() == "mine"


@pytest.mark.parametrize(
    "detail",
    [
        "/dev/serial/by-id/usb-Espressif_7C:DF:A1:00:11:22-if00",
        r"C:\Users\Ann\x.bin",
        "COM7",
        "id:5A7B",
        "rfc2217://lab:4000",
        "7c:df:a1:00:11:22",
        str(Path.home() / "boards"),
        getpass.getuser(),
    ],
)
def test_personal_details_are_hidden(detail):
    assert report.anonymous(f"Lost {detail} at 240 MHz") == "Lost [hidden] at 240 MHz"
