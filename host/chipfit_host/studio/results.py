"""Training, how well it went, and the model to download."""

import tempfile
from collections import Counter
from html import escape
from pathlib import Path

from nicegui import run, ui

from chipfit_host.build.standalone import standalone_module
from chipfit_host.errors import ChipfitError
from chipfit_host.plural import counted
from chipfit_host.readers.datafiles import load_model
from chipfit_host.studio import pictures
from chipfit_host.studio.panel import View, card, hint, named
from chipfit_host.studio.session import Verdict
from chipfit_host.studio.takes import Takes, tiles

_MOST_MISTAKES, _MOST_DOUBTS, _MOST_CLASSES = 12, 4, 30
_SURE = 0.95
# More classes than this have their names upright.
_MOST_ACROSS = 5


class Results:
    def __init__(self, view: View, takes: Takes, architecture: str) -> None:
        self._view, self._takes, self._architecture = view, takes, architecture
        self._session = session = view.session
        whole, heading = card("Model")
        with heading:
            hint().bind_text_from(session, "state", lambda state: state.title).classes("flex-1 truncate")
            view.button("Train", lambda: view.do(session.train), "school")
        with whole:
            view.redraw(lambda: session.losses, self._curve)
            view.redraw(lambda: (session.state, session.verdicts, session.labels), self._score)
            self._downloads()

    def _downloads(self) -> None:
        """Drawn once, as a click on a button that has just been replaced is lost."""
        view = self._view
        with ui.row().classes("gap-2") as row:
            view.button("model.cfit", lambda: self._download("model.cfit"), "download").props("outline")
            module = view.button("my_model.mpy", lambda: self._download("my_model.mpy"), "download")
            module.props("outline").tooltip("One module that needs no chipfit")
        row.bind_visibility_from(self._session, "state", lambda state: bool(state.classes))

    def _curve(self) -> None:
        if len(losses := self._session.losses) > 1:
            ui.html(pictures.curve(losses), sanitize=False).classes("h-16").props("role=img aria-label=Loss")
            hint(f"Loss {losses[-1]:.3g} after {len(losses)} epochs").classes("-mt-2")

    def _score(self) -> None:
        session = self._session
        if not session.state.classes:
            hint("Record a few takes of each class, then train.")
            return
        if session.state.is_behind:
            ui.label("The takes have changed since it was trained.").classes("text-sm text-amber-700")
        if verdicts := session.verdicts:
            right = sum(verdict.label == verdict.answer for verdict in verdicts)
            ui.label(f"It gets {right:,} of its {counted(len(verdicts), 'take')} right.").classes(
                "font-medium"
            )
            hint("It learnt from these, so try new ones too.").classes("-mt-3")
            ui.html(_confusion(verdicts), sanitize=False).classes("overflow-x-auto")
        unmended = session.unmended()
        self._show("Takes that it gets wrong", [x for x in unmended if x.answer != x.label], _MOST_MISTAKES)
        # A network can learn a wrong label by heart, and is then less sure of it.
        doubts = [x for x in unmended if x.answer == x.label and x.probability < _SURE]
        self._show(
            "Takes that it is least sure of", sorted(doubts, key=lambda x: x.probability), _MOST_DOUBTS
        )

    def _show(self, title: str, verdicts: list[Verdict], most: int) -> None:
        if verdicts:
            hint(title).classes("-mb-2")
            with tiles().props("role=group") as group:
                for verdict in verdicts[:most]:
                    self._takes.tile(verdict.number, verdict, shows_probability=True)
            named(group, title)

    async def _download(self, name: str) -> None:
        view = self._view
        content = await view.do(self._session.model_file)
        try:
            if content and name.endswith(".mpy"):
                content = await run.io_bound(_module, content, self._architecture)
        except ChipfitError as error:
            return view.notify(str(error), "negative")
        if content:
            with view.root:
                ui.download.content(content, name)


def _module(model_file: bytes, architecture: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.cfit")).write_bytes(model_file)
        return standalone_module(load_model(path), architecture)


def _confusion(verdicts: list[Verdict]) -> str:
    """A row for each label and a column for each answer. Of very many classes, the most confused."""
    counts, totals = Counter((x.label, x.answer) for x in verdicts), Counter(x.label for x in verdicts)
    names = list(totals | Counter(x.answer for x in verdicts))
    if len(names) > _MOST_CLASSES:
        confused = Counter(name for x in verdicts if x.label != x.answer for name in (x.label, x.answer))
        names = [name for name, _ in confused.most_common(_MOST_CLASSES)]

    def head(name: str, scope: str) -> str:
        align = (
            "text-left"
            if scope == "row"
            else "[writing-mode:sideways-lr] max-h-24" * (len(names) > _MOST_ACROSS)
        )
        look, text = f"font-normal px-1 max-w-24 truncate {align}", escape(name)
        return f'<th scope="{scope}" class="{look}" title="{text}">{text}</th>'

    def cell(label: str, answer: str) -> str:
        count = counts[label, answer]
        colour = "5 150 105" if label == answer else "220 38 38"
        fill = f"rgb({colour} / {0.15 + 0.3 * count / totals[label]:.2f})" if count else "#f8fafc"
        return f'<td class="border-2 border-white p-1" style="background: {fill}">{count or "·"}</td>'

    top = '<td class="w-20 text-left text-xs text-slate-500">answer&nbsp;→ taught&nbsp;↓</td>'
    rows = [top + "".join(head(name, "col") for name in names)]
    rows += [head(label, "row") + "".join(cell(label, name) for name in names) for label in names]
    layout = "table-fixed" * (len(names) <= 2 * _MOST_ACROSS)
    return (
        f'<table class="w-full text-center {layout}"><tr>{"</tr><tr>".join(rows)}</tr></table>'
        if names
        else ""
    )
