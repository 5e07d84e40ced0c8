"""An I2S microphone such as the INMP441, with L/R to ground. read() waits for 16 ms of 16-bit sound."""

from array import array

from machine import I2S, Pin

SCK, WS, SD = 4, 5, 6
rate_hz = 16000

# The driver keeps 8 bytes of `ibuf` for each reading, so this is 64 ms. It is not in Python's heap, and has
# to be made before that grows. 16 bits are the top ones of the microphone's 24.
i2s = I2S(
    0, sck=Pin(SCK), ws=Pin(WS), sd=Pin(SD), mode=I2S.RX, bits=16, format=I2S.MONO, rate=rate_hz, ibuf=8192
)
_block = array("h", bytes(2 * 256))


def read() -> array:
    """The same array each time."""
    i2s.readinto(_block)
    return _block


# An INMP441 is silent for its first 2**18 ticks of SCK, at 64 a reading. Twice that lets it settle.
for _ in range(2 * 2**18 // 64 // len(_block)):
    read()
