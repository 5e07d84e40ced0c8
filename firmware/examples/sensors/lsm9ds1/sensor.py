"""An LSM9DS1. read() gives (x, y, z) in g, up to 8. Its driver: mpremote mip install lsm9ds1"""

import time

from lsm9ds1 import LSM9DS1  # type: ignore
from machine import I2C, Pin

SDA, SCL = 8, 9
ADDRESS, MAGNET_ADDRESS = 0x6B, 0x1E  # 0x6A and 0x1C with the SDO pins low
rate_hz = 100

_FIFO_CTRL = 0x2E

i2c = I2C(0, sda=Pin(SDA), scl=Pin(SCL), freq=400_000)
# For 2000 degrees a second the driver writes a code that the part does not have.
imu = LSM9DS1(i2c, ADDRESS, MAGNET_ADDRESS, gyro_odr=238, gyro_scale=500, accel_odr=238, accel_scale=8)
# The driver turns on the part's queue, which would give the oldest of 32 readings. This bypasses it.
i2c.writeto_mem(ADDRESS, _FIFO_CTRL, b"\x00")
# Until it has started up, it gives zeros.
time.sleep_ms(100)

accel, gyro = imu.accel, imu.gyro
read = accel
