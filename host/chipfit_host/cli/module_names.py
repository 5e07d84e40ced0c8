"""The names that a module on a board must not take."""

from chipfit_host.errors import ChipfitError

# Of MicroPython 1.23 and later, on the ESP32 and unix ports. Most also answer to their name after a "u".
_BUILT_IN = """
__main__ _asyncio _espnow _onewire _thread _webrepl array binascii bluetooth btree builtins cmath collections
cryptolib deflate errno esp esp32 ffi framebuf gc hashlib heapq io json lwip machine marshal math micropython
network os platform random re select socket string struct sys termios time tls uctypes vfs weakref websocket
"""
_FROZEN = """
_boot aioespnow apa106 argparse asyncio dht ds18x20 espnow flashbdev inisetup mip neopixel ntptime onewire
requests ssl uasyncio umqtt upysh urequests webrepl webrepl_setup
"""


def check_module_name(name: str) -> None:
    """A board would import the file in place of the module, or else could never import the file."""
    if name == "chipfit":
        owner = "chipfit itself"
    elif name in _FROZEN.split() or {name, name.removeprefix("u")} & set(_BUILT_IN.split()):
        owner = "one of MicroPython's own modules"
    else:
        return
    raise ChipfitError(
        f"On a board, {name} is {owner}, and one would hide the other. Choose a name such as {name}_model."
    )
