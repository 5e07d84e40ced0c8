"""An LSM6DSOX. read() gives (x, y, z) in g, up to 8. Its driver: mpremote mip install lsm6dsox"""

import time

from lsm6dsox import LSM6DSOX  # type: ignore
from machine import I2C, Pin

SDA, SCL = 8, 9
ADDRESS = 0x6A  # 0x6B with SDO high
rate_hz = 100

i2c = I2C(0, sda=Pin(SDA), scl=Pin(SCL), freq=400_000)
# The driver filters at a quarter of the part's rate, which is then about half of rate_hz.
imu = LSM6DSOX(i2c, address=ADDRESS, accel_odr=208, gyro_odr=208, accel_scale=8)
# Until it has started up, it gives zeros.
time.sleep_ms(100)

accel, gyro = imu.accel, imu.gyro
read = accel
