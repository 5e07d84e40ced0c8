"""Each example sensor.py, on a virtual board with a simulated bus."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import simulated_parts
from chipfit_host.device.record import parse_reading
from chipfit_host.device.record_sound import SoundRecorder
from chipfit_host.readers.sources import DataOptions, read_samples
from simulated_parts import ACCEL_G, FIELD_UT, GYRO_DPS

SENSORS = Path(__file__).parents[2] / "firmware/examples/sensors"
LIBRARY = os.environ.get("CHIPFIT_MICROPYTHON_LIB")
needs_drivers = pytest.mark.skipif(not LIBRARY, reason="CHIPFIT_MICROPYTHON_LIB names no micropython-lib")
WITH_DRIVERS = ("lsm6dsox", "lsm9ds1", "bmi270")


@pytest.fixture
def arguments(tmp_path):
    """Of a `chipfit run` of some code, beside a part's sensor.py."""

    def of(part, code, board=None):
        script = tmp_path / "script.py"
        script.write_text(f"import simulated_parts\nsimulated_parts.connect({board or part!r})\n{code}")
        files = [SENSORS / part / "sensor.py", simulated_parts.__file__]
        files += [f"{LIBRARY}/micropython/drivers/imu/{part}/{part}.py"] * (part in (*WITH_DRIVERS, "bmm150"))
        return "run", script, *(word for file in files for word in ("--data", file))

    return of


def main_for(reads):
    """The example main.py, cut off after so many reads."""
    return (
        f"import sensor\nreads, real = iter(range({reads})), sensor.read\n"
        "def read():\n"
        "    for _ in reads:\n"
        "        return real()\n"
        "    raise SystemExit\n"
        f"sensor.read = read\n{(SENSORS / 'main.py').read_text()}"
    )


@pytest.mark.parametrize(
    "part", ["mpu6050", *(pytest.param(part, marks=needs_drivers) for part in WITH_DRIVERS)]
)
def test_an_imu_gives_g_and_degrees_a_second(chipfit, arguments, part):
    code = "import json, sensor\nprint(json.dumps([sensor.read(), sensor.gyro()]))"
    accel, gyro = json.loads(chipfit(*arguments(part, code)).stdout)
    assert accel == pytest.approx(ACCEL_G, rel=2e-3)
    # The drivers of ST's parts take a range for 32,768 counts, where the datasheets have about 28,570.
    assert gyro == pytest.approx(np.multiply(GYRO_DPS, 0.872 if part.startswith("lsm") else 1), rel=5e-3)


@needs_drivers
def test_the_magnetometer_gives_microtesla(chipfit, arguments):
    code = "import json, sensor\nprint(json.dumps(sensor.read()))"
    assert json.loads(chipfit(*arguments("bmm150", code)).stdout) == pytest.approx(FIELD_UT)


def test_a_missing_mpu6050_is_named(chipfit, arguments):
    run = chipfit(*arguments("mpu6050", "import sensor", "nothing"), check=False)
    assert run.returncode and "no MPU6050 answers at 0x68" in run.stderr


def test_readings_are_printed_as_record_takes_them(chipfit, arguments):
    lines = chipfit(*arguments("mpu6050", main_for(4))).stdout.splitlines()
    assert [tuple(map(float, parse_reading(line))) for line in lines] == [ACCEL_G] * 3


def test_sound_is_printed_as_record_takes_it(chipfit, arguments, tmp_path):
    recorder = SoundRecorder(tmp_path / "clips/tone")
    for line in [*chipfit(*arguments("i2s_microphone", main_for(5), "nothing")).stdout.splitlines(), ""]:
        recorder.add(line)
    clip = read_samples([tmp_path / "clips"], DataOptions())
    assert clip.rate_hz == 16000
    assert clip.values[0] == pytest.approx(1000 * np.sin(2 * np.pi * 500 * np.arange(1024) / 16000), abs=1)


def test_the_console_learns_from_a_sensor(chipfit, tmp_path):
    setup = tmp_path / "setup.py"
    parts = Path(simulated_parts.__file__).read_text()
    setup.write_text(f"{parts}\nconnect('mpu6050')\n{(SENSORS / 'mpu6050/sensor.py').read_text()}")
    lesson = "learn tilted x3\nlearn flat 0 0 1\ntrain\npredict\n"
    assert chipfit("teach", "--setup", setup, input=lesson).stdout.split("predict\n")[1].startswith("tilted")
