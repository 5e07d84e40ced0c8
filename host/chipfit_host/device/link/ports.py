"""Finds serial ports, and says why one will not open."""

import errno
import os
import sys

import serial
from serial.tools.list_ports import comports

from chipfit_host.errors import LinkError

BAUD = 115200


def resolve_port(port: str) -> str:
    """The device for what `mpremote connect` takes: a path, a URL, `port:PATH`, `id:SERIAL` or `auto`."""
    if port == "auto":
        found = [info for info in comports() if info.vid is not None]
        if not found:
            raise LinkError(
                "No board found on USB. Plug one in with a cable that carries data, not only power, "
                "or name its port with --port."
            )
        if len(found) > 1:
            choices = "".join(f"\n  {info.device}  {info.description}" for info in found)
            raise LinkError(f"There are several USB serial ports. Name the board's with --port:{choices}")
        return found[0].device
    if port.startswith("id:"):
        for info in comports():
            if info.serial_number == port.removeprefix("id:"):
                return info.device
        raise LinkError(f"No serial port has the {port}. `mpremote connect list` shows them all.")
    return port.removeprefix("port:")


def why_it_will_not_open(device: str, baud: int) -> LinkError:
    """mpremote drops the reason why a port did not open, so this opens it again to learn that."""
    try:
        serial.serial_for_url(device, baudrate=baud, exclusive=True).close()
    except (OSError, ValueError) as error:
        return LinkError(_why_not(device, error))
    return LinkError(f"{device} was not ready to be opened. Try again.")


def unplugged(device: str) -> LinkError:
    return LinkError(f"Lost the connection to {device}: the cable was unplugged, or the board restarted.")


def _why_not(device: str, error: Exception) -> str:
    code = getattr(error, "errno", None)
    # Windows denies access to a port that is in use.
    if code in (errno.EBUSY, errno.EAGAIN) or (os.name == "nt" and "PermissionError" in str(error)):
        return f"{device} is busy. Close the program that has it open, such as Thonny or a serial monitor."
    if code in (errno.EACCES, errno.EPERM) and sys.platform != "win32":
        import grp

        group = grp.getgrgid(os.stat(device).st_gid).gr_name
        return (
            f"You have no permission to open {device}. "
            f"Join its group with `sudo usermod -aG {group} $USER`, then log in again."
        )
    if code == errno.ENOENT or "FileNotFoundError" in str(error):
        return f"There is no port {device}. Is the cable plugged in? `mpremote connect list` shows all ports."
    return f"Cannot open {device} as a serial port: {error}"
