"""The page: its frame, the live signal and answer, and the console's log."""

import base64

import numpy as np
from nicegui import ui

from chipfit_host.studio import pictures
from chipfit_host.studio.panel import View, card, hint, named
from chipfit_host.studio.results import Results
from chipfit_host.studio.session import Session
from chipfit_host.studio.takes import Takes

_LIKELIEST = 4
_COLUMN = "flex flex-col flex-nowrap gap-3 min-w-0"


class Page:
    def __init__(self, session: Session, architecture: str) -> None:
        self._session, self._view = session, (view := View(session))
        ui.colors(primary="#2563eb", negative="#dc2626")
        ui.query("body").classes("bg-slate-100 text-slate-800")
        takes = Takes(view)
        with view.root.classes(f"{_COLUMN} max-w-[1400px] mx-auto"):
            self._header()
            self._busy()
            view.redraw(lambda: (session.trouble, session.sensor_trouble, session.warning), self._banner)
            with ui.element().classes(
                "grid gap-3 items-start grid-cols-1 lg:grid-cols-[minmax(0,1fr)_400px]"
            ):
                with ui.element().classes(_COLUMN):
                    if session.state.has_sensor:
                        self._live()
                    takes.build()
                with ui.element().classes(_COLUMN):
                    Results(view, takes, architecture)
                    self._console()

    def _header(self) -> None:
        session = self._session
        with ui.row().classes("items-center gap-x-3 gap-y-0"):
            ui.label("chipfit studio").classes("text-xl font-bold").props("role=heading aria-level=1")
            place = "A virtual board" if session.is_virtual else f"The board on {session.port}"
            hint(place + (f", replaying {session.recordings.title}" if session.recordings else ""))
            ui.space()
            if not session.is_virtual:
                switch = ui.switch("Connected", on_change=lambda to: session.release(not to.value))
                switch.tooltip("Turn it off to use the port for something else, such as chipfit teach")
                self._view.follow(
                    lambda: session.is_released, lambda: switch.set_value(not session.is_released)
                )

    def _busy(self) -> None:
        """It floats, so that Stop is in reach from anywhere on the page."""
        session = self._session
        look = "fixed z-50 top-2 left-1/2 -translate-x-1/2 items-center no-wrap rounded-full pl-4 pr-1 py-1"
        with (
            ui.row()
            .classes(f"{look} bg-slate-800 text-white shadow-lg")
            .bind_visibility_from(session, "doing")
        ):
            ui.spinner(color="white")
            ui.label().classes("max-w-48 truncate").props("role=status").bind_text_from(session, "doing", str)
            ui.button("Stop", on_click=session.stop).props("unelevated rounded no-caps color=negative")

    def _banner(self) -> None:
        session = self._session
        text = session.sensor_trouble or session.warning
        if session.trouble:
            text = session.trouble + " Waiting for it. The takes are safe in its flash." * (
                not session.is_released
            )
        if text:
            ui.label(text).classes("rounded-xl px-4 py-3 bg-amber-100 text-amber-900").props("role=alert")

    def _live(self) -> None:
        session, view = self._session, self._view
        whole, heading = card("Live")
        with heading:
            legend = view.redraw(
                lambda: (session.state, session.points and len(session.points[-1])), self._legend
            )
            legend.classes(replace="flex gap-x-3 flex-1 text-sm")
        with whole, ui.element().classes("grid gap-4 grid-cols-1 sm:grid-cols-[minmax(0,1fr)_190px]"):
            with ui.element().classes("flex flex-col flex-nowrap gap-1"):
                self._plot = ui.html(sanitize=False).classes("h-28").props("role=img aria-label=Signal")
                self._level = ui.html(sanitize=False).classes("h-9").props("role=img aria-label=Trigger")
                self._caption = hint().classes("text-xs")
                view.follow(
                    lambda: (session.points and id(session.points[-1]), id(session.frame)), self._draw
                )
            view.redraw(lambda: session.answer, self._answer).classes("gap-1", remove="gap-3")

    def _legend(self) -> None:
        state, points = self._session.state, self._session.points
        count = len(points[-1]) - 2 if points and not state.is_sound else 0
        recordings = self._session.recordings
        columns = state.columns or (recordings and recordings.to_learn.model_inputs.columns)
        names = columns if columns and len(columns) == count else range(1, count + 1)
        for name, colour in zip(names if count > 1 else (), pictures.COLOURS, strict=False):
            ui.label(f"━ {name}").style(f"color: {colour}")

    def _draw(self) -> None:
        session, state = self._session, self._session.state
        trigger = state.trigger or state.trigger_db
        self._level.set_visibility(bool(trigger))
        if session.frame:
            data = base64.b64encode(session.frame.draw((), False)[0]).decode()
            look = "h-full mx-auto rounded-md [image-rendering:pixelated]"
            self._plot.set_content(f'<img class="{look}" src="data:image/png;base64,{data}">')
        elif latest := list(session.points):
            points = np.array([point for point in latest if len(point) == len(latest[-1])])
            self._plot.set_content(pictures.live_signal(points, state.is_sound))
            caption = pictures.span_of(points[:, 2:])
            if trigger:
                self._level.set_content(pictures.live_level(points, trigger))
                cause = (
                    f"{trigger:g} dB over the background" if state.trigger_db else f"{trigger:.2g} from rest"
                )
                caption += f" A window, in yellow, starts at the dashed line: {cause}."
            self._caption.set_text(caption)

    def _answer(self) -> None:
        if answer := self._session.answer:
            look = "text-2xl font-bold break-all" if answer.name else "text-lg text-slate-500"
            named(
                ui.label(answer.name or "Unlike anything taught").classes(look).props("role=status"), "Answer"
            )
            for name in sorted(answer.shares, key=lambda name: -answer.shares[name])[:_LIKELIEST]:
                share, colour = answer.shares[name], "#bfdbfe" if answer.name else "#e2e8f0"
                fill = f"background: linear-gradient(90deg, {colour} {share:.0%}, #f8fafc 0)"
                with ui.row().classes("no-wrap justify-between rounded px-2 py-0.5 text-sm").style(fill):
                    ui.label(name).classes("truncate")
                    ui.label(f"{share:.0%}")
            if answer.truth:
                hint(f"The recording is of {answer.truth}.").classes("text-xs")
        else:
            hint("Its answers appear here once it is trained.")

    def _console(self) -> None:
        session, view = self._session, self._view

        async def enter() -> None:
            line, _ = field.value or "", field.set_value("")
            await view.do(lambda: session.command(line))

        def show() -> None:
            log.set_text("\n".join(list(session.log)))

        whole, _ = card("Console")
        with whole:
            # Reversed, it keeps its end in sight.
            with ui.element().classes("h-28 overflow-auto flex flex-col-reverse flex-nowrap"):
                log = (
                    ui.label().classes("font-mono text-xs whitespace-pre-wrap break-words").props("role=log")
                )
            field = ui.input(placeholder="A command, or help").props("outlined dense aria-label=Command")
            field.on("keydown.enter", enter)
        view.follow(lambda: list(session.log), show)
