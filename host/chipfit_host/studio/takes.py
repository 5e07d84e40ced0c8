"""The classes and their takes: recording, seeing and mending them."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

from nicegui import ui

from chipfit_host.plural import counted
from chipfit_host.studio.panel import View, card, hint, named
from chipfit_host.studio.pictures import span_of
from chipfit_host.studio.session import Verdict, quoted

_TAKES_A_PAGE, _CLASSES_A_PAGE = 16, 12
_VALUES_SHOWN = 12


class Takes:
    def __init__(self, view: View) -> None:
        self._view, self._session = view, view.session
        # Of each class's takes; and of the classes, under no label.
        self._pages: dict[str, int] = {}
        self._images = WeakKeyDictionary[ui.element, int]()
        view.follow(lambda: self._session.edition, self._reload_pictures)
        with view.root:
            self._dialog = ui.dialog()

    def build(self) -> None:
        view, session = self._view, self._session
        whole, heading = card("Takes")
        with heading:
            ui.space()
            if session.state.has_sensor:
                self._count = ui.toggle({1: "1", 5: "5", 10: "10 at a time"}, value=1)
                self._count.props("unelevated no-caps dense padding='2px 10px' toggle-color=blue-grey-6")
            view.button("Undo", lambda: self._mend(lambda: "undo"), "undo").props("flat dense")
        with whole:
            view.redraw(lambda: (session.labels, session.verdicts, dict(self._pages)), self._classes)
            if recordings := session.recordings:
                rest = view.button("", lambda: view.do(session.learn_the_rest), "playlist_add").props(
                    "outline"
                )
                rest.classes("self-start").bind_visibility_from(session, "doing", lambda _: recordings.left())
                view.follow(
                    recordings.left,
                    lambda: rest.set_text(f"Learn {counted(recordings.left(), 'recording')} at once"),
                )
            elif session.state.has_sensor:
                with ui.row().classes("items-center no-wrap"):
                    name = ui.input("New class").props("outlined dense maxlength=64").classes("grow")
                    name.on("keydown.enter", lambda: self._record_new(name))
                    named(view.button("Record", lambda: self._record_new(name), "add"), "Record a new class")

    def tile(self, number: int, verdict: Verdict | None, shows_probability: bool = False) -> None:
        frame, text = "border-slate-200", str(number)
        if verdict and verdict.answer != verdict.label:
            frame, text = "border-red-500 ring-1 ring-red-500", f"{number} → {verdict.answer}"
        elif verdict and shows_probability:
            text = f"{number} · {verdict.probability:.0%}"
        look = f"relative rounded-md overflow-hidden cursor-pointer hover:shadow-md border {frame}"
        with ui.element("button").classes(look).on("click", lambda: self._open(number)) as tile:
            self._picture(number).classes("block w-full h-14")
            ui.label(text).classes("absolute right-0 top-0 max-w-full truncate px-1 text-[10px] bg-white/80")
        named(tile, f"Take {number}")

    def _picture(self, number: int) -> ui.element:
        image = ui.element("img").props(f'src="{self._address(number)}/picture" alt=""')
        self._images[image] = number
        is_image = len(self._session.state.shape or ()) == 3
        return image.classes("object-contain [image-rendering:pixelated]" * is_image)

    def _reload_pictures(self) -> None:
        """In place, as a click on a button that has just been redrawn is lost."""
        for image, number in list(self._images.items()):
            if not image.is_deleted:
                image.props(f'src="{self._address(number)}/picture"')

    def _address(self, number: int) -> str:
        return f"/takes/{self._session.edition}/{number}"

    def _classes(self) -> None:
        session, takes = self._session, dict[str, list[int]]()
        for name in session.recordings.classes if session.recordings else ():
            takes[name] = []
        for number, label in enumerate(session.labels, 1):
            if label:
                takes.setdefault(label, []).append(number)
        if not takes:
            how = (
                "Name a class, and record it."
                if session.state.has_sensor
                else "Type learn LABEL VALUES below."
            )
            hint("Nothing has been taught yet. " + how)
        verdicts = {verdict.number: verdict for verdict in session.unmended()}
        for name in self._paged("", list(takes), _CLASSES_A_PAGE):
            with ui.column().classes("w-full gap-1 items-stretch").props("role=group") as group:
                with ui.row().classes("items-center gap-x-2 gap-y-0"):
                    ui.label(name).classes("font-medium break-all whitespace-pre-wrap")
                    hint(counted(len(takes[name]), "take"))
                    ui.space()
                    self._controls(name, bool(takes[name]))
                grid = tiles().classes("sm:grid-cols-8")
                shown = self._paged(name, takes[name][::-1], _TAKES_A_PAGE)
                with grid:
                    for number in shown:
                        self.tile(number, verdicts.get(number))
            named(group, name)

    def _paged(self, key: str, items: list, size: int) -> list:
        pages = -(-len(items) // size)
        page = max(min(self._pages.get(key, 1), pages), 1)
        if pages > 1:
            if not key:
                hint(f"{len(items)} classes, {size} a page").classes("self-end -mb-3")
            pager = ui.pagination(
                1, pages, value=page, on_change=lambda to: self._pages.update({key: to.value or 1})
            )
            pager.props("input dense size=sm color=blue-grey-6").classes("self-end")
        return items[(page - 1) * size : page * size]

    def _controls(self, name: str, has_takes: bool) -> None:
        view = self._view
        if has_takes:
            for icon, title, act in (
                ("edit", "Rename", lambda: self._ask_name(name)),
                ("delete", "Forget the class", lambda: self._mend(lambda: f"forget {quoted(name)}")),
            ):
                button = view.button("", act, icon).props("flat round dense size=sm color=blue-grey-4")
                named(button.tooltip(title), title)
        if self._session.state.has_sensor:
            view.button("Record", lambda: self._record(name)).props("dense padding='0 10px'")

    async def _record(self, name: str) -> None:
        count = self._count.value
        self._pages.pop(name, None)
        await self._view.do(lambda: self._session.record(name, count))

    async def _record_new(self, field: ui.input) -> None:
        if name := (field.value or "").strip():
            field.set_value("")
            await self._record(name)
        else:
            self._view.notify("Give the class a name first.")

    async def _mend(self, line: Callable[[], str]) -> None:
        self._dialog.close()
        if said := await self._view.do(lambda: self._session.command(line())):
            self._view.notify(said)

    def _ask_name(self, old: str) -> None:
        def rename() -> object:
            return self._mend(lambda: f"rename {quoted(old)} {quoted((field.value or '').strip())}")

        with self._dialog.clear(), ui.card().classes("w-96 items-stretch"):
            field = ui.input("New name", value=old).props("outlined autofocus maxlength=64")
            field.on("keydown.enter", rename)
            hint("With the name of another class, the two become one.")
            self._view.button("Rename", rename)
        self._dialog.open()

    def _open(self, number: int) -> None:
        session, view = self._session, self._view
        label, picture = session.labels[number - 1], session.pictures.get(number)
        with self._dialog.clear(), ui.card().classes("w-[560px] items-stretch"):
            ui.label(f"Take {number}: {label}").classes("text-base font-medium break-all")
            self._picture(number).classes("w-full h-56 border border-slate-200 rounded-md")
            if picture and picture.kind == "sound":
                ui.audio(f"{self._address(number)}/sound", autoplay=True).classes("w-full")
            elif picture and picture.kind == "features":
                hint("This take is from an earlier session, and the board keeps only its features.")
            elif picture and picture.kind == "row" and len(picture.values) <= _VALUES_SHOWN:
                hint(", ".join(f"{value:g}" for value in picture.values))
            elif picture:
                hint(span_of(picture.values))
            with ui.row().classes("items-center"):
                others = [name for name in dict.fromkeys(session.labels) if name and name != label]
                ui.select(
                    others,
                    label="Move to",
                    new_value_mode="add",
                    on_change=lambda to: self._mend(lambda: f"relabel {number} {quoted(to.value.strip())}"),
                ).props("outlined dense").classes("grow")
                delete = view.button("Delete", lambda: self._mend(lambda: f"forget #{number}"), "delete")
                delete.props("flat color=negative")
        self._dialog.open()


def tiles() -> ui.element:
    return ui.element().classes("grid gap-1.5 grid-cols-4")
