"""An MPU6050, as on a GY-521 board. It needs no driver. read() gives (x, y, z) in g, up to 8."""

import struct
import time

from machine import I2C, Pin

SDA, SCL = 8, 9
ADDRESS = 0x68  # 0x69 with AD0 high
rate_hz = 100

_SMPLRT_DIV, _CONFIG, _GYRO_CONFIG, _ACCEL_CONFIG = 0x19, 0x1A, 0x1B, 0x1C
_ACCEL_XOUT_H, _GYRO_XOUT_H, _PWR_MGMT_1 = 0x3B, 0x43, 0x6B

i2c = I2C(0, sda=Pin(SDA), scl=Pin(SCL), freq=400_000)
if ADDRESS not in i2c.scan():
    raise OSError(f"no MPU6050 answers at {ADDRESS:#x}: check SDA, SCL and ADDRESS")
for register, value in (
    (_PWR_MGMT_1, 1),  # wake up, with the gyroscope's clock
    (_CONFIG, 3),  # pass up to 44 Hz, which is under half of rate_hz
    (_SMPLRT_DIV, 0),  # measure at 1 kHz, so that a reading is never stale
    (_ACCEL_CONFIG, 2 << 3),  # 8 g, at 4096 counts a g
    (_GYRO_CONFIG, 3 << 3),  # 2000 degrees a second, at 16.4 counts each
):
    i2c.writeto_mem(ADDRESS, register, bytes([value]))
# Until it has started up, it gives zeros.
time.sleep_ms(100)


def _axes(register: int, counts_a_unit: float) -> tuple[float, float, float]:
    x, y, z = struct.unpack(">hhh", i2c.readfrom_mem(ADDRESS, register, 6))
    return x / counts_a_unit, y / counts_a_unit, z / counts_a_unit


def accel() -> tuple[float, float, float]:
    return _axes(_ACCEL_XOUT_H, 4096)


def gyro() -> tuple[float, float, float]:
    """In degrees a second."""
    return _axes(_GYRO_XOUT_H, 16.4)


read = accel
