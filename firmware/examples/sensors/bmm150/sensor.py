"""A BMM150 magnetometer. read() gives (x, y, z) in microtesla. Its driver: mpremote mip install bmm150"""

from bmm150 import BMM150  # type: ignore
from machine import I2C, Pin

SDA, SCL = 8, 9
ADDRESS = 0x10  # 0x11 to 0x13 with SDO or CSB high
# Under the part's 30 Hz, as the driver sleeps for 30 ms if no new reading is ready.
rate_hz = 25

i2c = I2C(0, sda=Pin(SDA), scl=Pin(SCL), freq=400_000)
read = BMM150(i2c, address=ADDRESS, magnet_odr=30).magnet
