"""A person at the studio's page, in Chromium."""

import re
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from outside_programs import require

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        # It is to reach nothing but the studio.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=require("chromium"), args=[offline])


def address_of(process):
    line = process.stdout.readline()
    assert line, process.stderr.read()
    return re.search(r"http://\S+", line)[0]


class Person:
    def __init__(self, browser, address, width=1280, height=800, **options):
        self.address, self.faults = address, []
        self.page = page = browser.new_page(viewport={"width": width, "height": height}, **options)
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("request", self._note_foreign)
        page.goto(address)
        page.wait_for_function("window.did_handshake")

    def _note_foreign(self, request):
        if not request.url.startswith((self.address, "data:", "blob:")):
            self.faults.append(request.url)

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).first.click()

    def sees(self, text, within=None):
        expect((within or self.page).get_by_text(text).first).to_be_visible()

    def group(self, name):
        return self.page.get_by_role("group", name=name, exact=True)

    def waits(self):
        """Until the board is free."""
        expect(self.page.get_by_role("button", name="Undo")).to_be_enabled()

    def record_new(self, name):
        self.page.get_by_label("New class", exact=True).fill(name)
        self.press("Record a new class")

    def types(self, line):
        self.page.get_by_label("Command").fill(line)
        self.page.get_by_label("Command").press("Enter")

    def relabel(self, number, label, within=None):
        self.press(f"Take {number}", within)
        self.page.get_by_label("Move to").fill(label)
        self.page.get_by_label("Move to").press("Enter")
        self.sees(f"Moved sample {number} ")

    def sees_pictures(self):
        self.page.wait_for_function(
            "document.images.length && [...document.images].every(x => x.naturalWidth)"
        )

    def download(self, name):
        with self.page.expect_download() as download:
            self.press(name)
        return download.value.path()
