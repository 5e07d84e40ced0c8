"""A BMI270. read() gives (x, y, z) in g, up to 8. Its driver: mpremote mip install bmi270"""

import time

from bmi270 import BMI270  # type: ignore
from machine import I2C, Pin

SDA, SCL = 8, 9
ADDRESS = 0x68  # 0x69 with SDO high
rate_hz = 100

_ACC_CONF, _GYR_CONF = 0x40, 0x42

i2c = I2C(0, sda=Pin(SDA), scl=Pin(SCL), freq=400_000)
imu = BMI270(i2c, address=ADDRESS, accel_scale=8)
# The driver puts the filter's bits where the rate's belong, which gives 400 Hz in low-power mode.
for register in _ACC_CONF, _GYR_CONF:
    i2c.writeto_mem(ADDRESS, register, b"\xa8")  # the normal filter, at 100 Hz
# Until it has started up, it gives zeros.
time.sleep_ms(100)

accel, gyro = imu.accel, imu.gyro
read = accel
