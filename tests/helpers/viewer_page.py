"""The panel in headless Chromium, worked as a user works it."""

import http.client
import shutil
import time
from contextlib import closing, contextmanager

import cv2
import numpy as np

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


def ask(port, path="/", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request("GET", path, headers=headers)
        return connection.getresponse()


@contextmanager
def open_page(port, width=800, height=640, patience=120, **context):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        try:
            page = browser.new_page(viewport={"width": width, "height": height}, **context)
            yield ViewerPage(page, f"http://127.0.0.1:{port}/", patience)
        finally:
            browser.close()


class ViewerPage:
    def __init__(self, page, url, patience):
        self.page, self.patience = page, patience
        self.errors, self.foreign_requests, self.received = [], [], 0
        page.set_default_timeout(patience * 1000)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("websocket", lambda socket: socket.on("framereceived", self._count))
        page.route(lambda address: address.startswith("http") and not address.startswith(url), self._refuse)
        page.goto(url)
        # viser's warning about software rendering would cover the scene.
        page.add_style_tag(content=".mantine-Notification-root { display: none }")

    @contextmanager
    def another(self, port, **viewport):
        """A second tab, which starts much sooner than a second browser."""
        with closing(self.page.context.browser.new_page(viewport=viewport)) as page:
            yield ViewerPage(page, f"http://127.0.0.1:{port}/", self.patience)

    def _count(self, payload):
        self.received += len(payload)

    def _refuse(self, route):
        self.foreign_requests.append(route.request.url)
        route.abort()

    def until(self, condition):
        deadline = time.monotonic() + self.patience
        while not (value := condition()):
            assert time.monotonic() < deadline, self.page.inner_text("body")[:200]
            self.page.wait_for_timeout(50)
        return value

    def status(self):
        return self.page.locator(".igs-status").text_content()

    def message(self):
        return self.page.locator(".igs-message").text_content()

    def row(self, label):
        return self.page.locator(f'.igs-row[data-label="{label}"]')

    def row_count(self):
        return self.page.locator(".igs-row").count()

    def settle(self):
        """Wait until the server has answered every action."""
        self.until(lambda: self.page.locator('.igs[aria-busy="false"]').count())

    def click(self, locator):
        """Playwright's own click waits for several frames, which software rendering makes slow."""
        locator.evaluate("element => element.click()")

    def toggle(self, label):
        self.click(self.row(label).locator("input"))

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.click(self.button(name))

    def field(self, name):
        return self.page.locator(f'.igs :not(output)[name="{name}"]')

    def type(self, name, text):
        self.field(name).fill(str(text))

    def choose(self, name, option):
        self.field(name).select_option(option)

    def canvas(self):
        return self.page.locator("canvas[data-engine]").first.bounding_box()

    def point(self, x, y, key=None, to=None):
        """Click at fractions of the canvas, or drag from there."""
        box, mouse = self.canvas(), self.page.mouse
        if key:
            self.page.keyboard.down(key)
        for index, (u, v) in enumerate([(x, y), to] if to else [(x, y)]):
            mouse.move(box["x"] + u * box["width"], box["y"] + v * box["height"])
            if index == 0:
                mouse.down()
        mouse.up()
        if key:
            self.page.keyboard.up(key)

    def screenshot(self, clip=None):
        """(H, W, 3) RGB."""
        data = np.frombuffer(self.page.screenshot(clip=clip), np.uint8)
        return cv2.imdecode(data, cv2.IMREAD_COLOR)[..., ::-1]

    def pixels(self):
        return self.screenshot(self.canvas()).astype(int)

    def settled_pixels(self):
        """The scene, once it is drawn and two pictures in a row agree."""
        pictures = [self.pixels()]

        def settled():
            pictures.append(self.pixels())
            return pictures[-1].std(axis=(0, 1)).max() > 10 and changed_share(*pictures[-2:]) < 0.0005

        self.until(settled)
        return pictures[-1]


def changed_share(before, after):
    if before.shape != after.shape:  # the panel slides in
        return 1.0
    return float((np.abs(before - after).max(axis=2) > 40).mean())
