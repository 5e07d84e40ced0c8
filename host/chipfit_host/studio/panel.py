"""What the parts of the page share."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from nicegui import ui

from chipfit_host.errors import ChipfitError
from chipfit_host.studio.session import Session

Result = TypeVar("Result")
_TICK_S, _HIDDEN_TICK_S = 0.08, 5


class View:
    """One browser tab's view of a session."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._followers: list[Callable[[], None]] = []
        # A job may outlast the button that asked for it, so what follows it belongs to this.
        self.root = ui.element().classes("w-full")
        ui.timer(_TICK_S, self._tick)

    def follow(self, key: Callable[[], object], update: Callable[[], object]) -> None:
        """Calls `update` now, and whenever `key` gives something new."""
        last: object = object()

        def check() -> None:
            nonlocal last
            if (now := key()) != last:
                last = now
                update()

        self._followers.append(check)
        check()

    def redraw(self, key: Callable[[], object], draw: Callable[[], object]) -> ui.element:
        """An element that `draw` fills anew whenever `key` gives something new."""
        element = ui.element().classes("w-full flex flex-col flex-nowrap gap-3")

        def update() -> None:
            with element.clear():
                draw()

        self.follow(key, update)
        return element

    def button(self, text: str, on_click: Callable[[], object], icon: str | None = None) -> ui.button:
        """One that works only while the board is there and free."""
        button = ui.button(text, icon=icon, on_click=on_click).props("unelevated no-caps no-wrap")
        return button.bind_enabled_from(self, "is_free")

    @property
    def is_free(self) -> bool:
        return not (self.session.trouble or self.session.doing)

    async def do(self, job: Callable[[], Result]) -> Result | None:
        """Runs a method of the session. If that fails, it says why and gives None."""
        try:
            return await asyncio.wrap_future(self.session.ask(job))
        except ChipfitError as error:
            self.notify(str(error), "negative")
            return None

    def notify(self, text: str, colour: str = "dark") -> None:
        with self.root:
            ui.notify(text, color=colour)

    async def _tick(self) -> None:
        for check in self._followers:
            check()
        # A slow or hidden tab gets fewer frames, rather than falling behind.
        with suppress(TimeoutError):
            await ui.run_javascript("new Promise(requestAnimationFrame)", timeout=_HIDDEN_TICK_S)


def card(title: str) -> tuple[ui.card, ui.row]:
    """It and its heading, which has room for controls."""
    with ui.card().props("flat bordered").classes("w-full gap-3 rounded-xl items-stretch") as whole:  # noqa: SIM117
        with ui.row().classes("items-center gap-x-3 gap-y-1") as heading:
            ui.label(title).classes("text-base font-medium").props("role=heading aria-level=2")
    return whole, heading


def hint(text: str = "") -> ui.label:
    return ui.label(text).classes("text-sm text-slate-500")


def named(element: ui.element, name: str) -> None:
    """For screen readers. A string of props would parse the user's text."""
    element.props["aria-label"] = name
