"""Real Chromium, driven by Playwright and kept off the network."""

import os
import shutil
from contextlib import contextmanager
from urllib.parse import urljoin

from playwright.sync_api import expect, sync_playwright

from tests.support.programs import TOOLS
from tests.support.tiers import starts_a_program

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
PATIENCE_MS = 180_000
AXE = TOOLS / "node" / "node_modules" / "axe-core" / "axe.min.js"
# Read before a test empties the environment.
_PROGRAMS = (
    os.environ.get("HELM_TEST_CHROMIUM", "chromium"),
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_SERIOUS = """() => axe.run({resultTypes: ["violations"]}).then(found =>
  found.violations.filter(rule => ["serious", "critical"].includes(rule.impact))
    .flatMap(rule => rule.nodes.map(node => `${rule.id}: ${node.html} ${node.failureSummary}`)))"""

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    assert program, "Chromium is not installed; run scripts/test"
    starts_a_program()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_FLAGS)
        try:
            yield browser
        finally:
            browser.close()


class Tab:
    """A page with cookies of its own. `faults` has its console errors, and its requests to other hosts."""

    def __init__(self, browser, link):
        self.page = browser.new_page(viewport=DESKTOP, reduced_motion="reduce")
        self.page.set_default_timeout(PATIENCE_MS)
        self.origin, self.faults = urljoin(link, "/").removesuffix("/"), []
        self.page.on("console", self._logged)
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("request", self._requested)
        self.page.goto(link)

    def _logged(self, message):
        if message.type == "error":
            self.faults.append(message.text)

    def _requested(self, request):
        if not request.url.startswith(f"{self.origin}/"):
            self.faults.append(f"asked for {request.url}")

    def go(self, place, shows):
        """Returns once the text `shows` is there."""
        self.page.goto(f"{self.origin}/#{place}")
        self.shows(shows)

    def shows(self, text):
        expect(self.page.locator("main")).to_contain_text(text)

    def press(self, label):
        self.button(label).click()

    def region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def button(self, label):
        return self.page.get_by_role("button", name=label)

    def beside(self, label):
        """A button, with its cost and its outcome."""
        return self.page.locator(".action", has=self.button(label))

    def posts(self):
        """The routes that are posted to from now on."""
        posted = []
        self.page.on(
            "request", lambda sent: sent.method == "POST" and posted.append(sent.url.split("/api/")[1])
        )
        return posted

    def was_refused(self, status):
        """Chromium itself logs each refusal as an error, so one that is expected is taken off the list."""
        assert self.faults and all(f"status of {status}" in fault for fault in self.faults), self.faults
        self.faults.clear()

    def check(self):
        """Every rule of axe in light at a desktop's width, and in dark at a phone's."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text())
        assert self.page.evaluate(_SERIOUS) == [], self.page.url
        self.page.emulate_media(color_scheme="dark")
        self.page.set_viewport_size(PHONE)
        assert self.page.evaluate(_SERIOUS) == [], self.page.url
        assert self.page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], self.page.url
        self.page.emulate_media(color_scheme="light")
        self.page.set_viewport_size(DESKTOP)
        assert self.faults == [], self.faults
