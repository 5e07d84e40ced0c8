"""Follows the raw REPL's answer to a command, and notices when its end will never come."""

import re
from collections.abc import Callable

from chipfit_host.device.link.protocol import CTRL_A, CTRL_D, HARD_RESET, RAW_BANNER
from chipfit_host.device.link.transport import Transport
from chipfit_host.errors import BoardRestarted, LinkError, OutputLost

STALLED = "The board stopped answering. Check the cable, and try again."
QUIET_S = 3.0
_RESTARTED = re.compile(re.escape(HARD_RESET) + rb"[0-9a-f]+ \(([^\n]*?)\)")
_IN_STEP = b"in step"


class Answer:
    """Native USB drops output that stays unread for half a second, and a Ctrl-D may be among it.

    A silent board may also be busy, so a Ctrl-A asks which. Only an idle raw REPL answers, with its banner.
    """

    def __init__(self, transport: Transport, within_s: float, *, may_be_lost: bool) -> None:
        self._transport = transport
        self._deadline = transport.listened_s + within_s
        self._quiet_s = QUIET_S
        self._may_be_lost = may_be_lost
        self._has_asked = False

    def pass_part(self, on_output: Callable[[bytes], None]) -> None:
        """Passes on all up to the next Ctrl-D."""
        transport, recent = self._transport, b""
        while CTRL_D not in transport.received:
            output = transport.take()
            recent = recent[-100:] + output
            if self._has_asked and RAW_BANNER in recent:
                self.finish()
                raise OutputLost(
                    "The end of the board's output was lost, as happens on USB when this computer is too "
                    "busy to read it. The board has finished. Try again."
                )
            if output:
                on_output(output)
            if restarted := _RESTARTED.search(recent):
                raise BoardRestarted(f"The board restarted ({restarted[1].decode(errors='replace')}).")
            self._listen()
        if output := transport.wait_for(CTRL_D)[:-1]:
            on_output(output)

    def finish(self) -> None:
        """Reads past the banners that any questions are still to get, up to a prompt."""
        if self._has_asked:
            self._transport.write(CTRL_A + b"print(%r)" % _IN_STEP.decode() + CTRL_D)
            self._transport.wait_for(_IN_STEP + b"\r\n" + 2 * CTRL_D)

    def _listen(self) -> None:
        transport = self._transport
        left_s = self._deadline - transport.listened_s
        if left_s <= 0:
            raise LinkError(STALLED)
        if not transport.receive(min(self._quiet_s, left_s)) and self._may_be_lost and left_s > self._quiet_s:
            transport.write(CTRL_A)
            self._has_asked = True
            # Ask ever more rarely: unread Ctrl-As fill the board's input buffer, and keep Ctrl-C out.
            self._quiet_s *= 2
