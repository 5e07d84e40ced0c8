"""A `machine` for a virtual board, with sensors on its buses. They follow their makers' register maps."""

import math
import struct
import sys

ACCEL_G, GYRO_DPS = (0.25, -6.0, 1.0), (-400.0, 30.0, 0.0)
FIELD_UT = (30.0, -15.0, 45.0)


class Part:
    """Gives zeros unless it was set up to measure, and otherwise the counts of the range that was set."""

    def __init__(self, initial):
        self.registers = bytearray(128)
        for register, value in initial.items():
            self.registers[register] = value

    def write(self, register, data):
        self.registers[register : register + len(data)] = bytes(data)

    def read(self, register, count):
        register &= 0x7F
        for first, order, values, counts_a_unit in self.outputs(self.registers):
            counts = [max(min(round(value * counts_a_unit), 32767), -32768) for value in values]
            self.write(first, struct.pack(order + "hhh", *counts))
        return bytes(self.registers[register : register + count])

    def outputs(self, r):
        return ()


class MPU6050(Part):
    def outputs(self, r):
        is_awake = not r[0x6B] & 0x40
        yield 0x3B, ">", ACCEL_G, is_awake * (16384, 8192, 4096, 2048)[r[0x1C] >> 3 & 3]
        yield 0x43, ">", GYRO_DPS, is_awake * (131, 65.5, 32.8, 16.4)[r[0x1B] >> 3 & 3]


class LSM6DSOX(Part):
    def outputs(self, r):
        r[0x12] &= ~1  # a reset is over at once
        yield 0x28, "<", ACCEL_G, (r[0x10] > 15) * 1000 / (0.061, 0.488, 0.122, 0.244)[r[0x10] >> 2 & 3]
        yield 0x22, "<", GYRO_DPS, (r[0x11] > 15) * 1000 / (8.75, 17.5, 35, 70)[r[0x11] >> 2 & 3]


class LSM9DS1(Part):
    def outputs(self, r):
        is_current = r[0x10] > 31 and not (r[0x23] & 2 and r[0x2E] >> 5)
        yield 0x28, "<", ACCEL_G, is_current * 1000 / (0.061, 0.732, 0.122, 0.244)[r[0x20] >> 3 & 3]
        yield 0x18, "<", GYRO_DPS, is_current * 1000 / {0: 8.75, 1: 17.5, 3: 70}[r[0x10] >> 3 & 3]


class BMI270(Part):
    def outputs(self, r):
        r[0x21] = r[0x59]  # its program was loaded
        yield 0x0C, "<", ACCEL_G, (r[0x7D] >> 2 & r[0x40] >> 7 & 1) * (16384 >> r[0x41])
        yield 0x12, "<", GYRO_DPS, (r[0x7D] >> 1 & r[0x42] >> 7 & 1) * 16.384 * (1 << r[0x43])


class BMM150(Part):
    """Its trim is such that Bosch's compensation gives a microtesla for 3.2 counts, or along z for 8."""

    def outputs(self, r):
        hall, is_measuring = 7000, r[0x4B] & 1 and not r[0x4C] & 6
        self.write(0x68, struct.pack("<hHH", 16384, 0, hall))
        self.write(0x48, struct.pack("<H", hall << 2 | is_measuring))
        x, y, z = FIELD_UT
        yield 0x42, "<", (8 * 3.2 * x, 8 * 3.2 * y, 2 * 8 * z), is_measuring


BOARDS = {
    "nothing": {},
    "mpu6050": {0x68: MPU6050({0x6B: 0x40, 0x75: 0x68})},
    "lsm6dsox": {0x6A: LSM6DSOX({0x0F: 0x6C})},
    "lsm9ds1": {0x6B: LSM9DS1({0x0F: 0x68}), 0x1E: Part({0x0F: 0x3D})},
    "bmi270": {0x68: BMI270({0x00: 0x24})},
    "bmm150": {0x10: BMM150({0x40: 0x32, 0x4C: 6})},
}


class I2C:
    parts = BOARDS["nothing"]

    def __init__(self, bus, *, sda, scl, freq):
        assert freq <= 400_000

    def scan(self):
        return sorted(self.parts)

    def writeto_mem(self, address, register, data):
        self.parts[address].write(register, data)

    def readfrom_mem(self, address, register, count):
        return self.parts[address].read(register, count)

    def readfrom_mem_into(self, address, register, shorts):
        for at, value in enumerate(
            struct.unpack(f"<{len(shorts)}h", self.readfrom_mem(address, register, 2 * len(shorts)))
        ):
            shorts[at] = value


class I2S:
    """An INMP441 that hears 500 Hz, once it has started."""

    RX, MONO = "receive", "mono"

    def __init__(self, bus, *, sck, ws, sd, mode, bits, format, rate, ibuf):
        assert (mode, bits, format) == (self.RX, 16, self.MONO) and 7800 <= rate <= 50_000
        self.rate, self.count = rate, 0

    def readinto(self, shorts):
        for at in range(len(shorts)):
            has_started = 64 * self.count >= 1 << 18
            shorts[at] = has_started * round(1000 * math.sin(2 * math.pi * 500 * self.count / self.rate))
            self.count += 1
        return 2 * len(shorts)


def connect(name):
    I2C.parts = BOARDS[name]
    sys.modules["machine"] = type("machine", (), {"I2C": I2C, "I2S": I2S, "Pin": int})
