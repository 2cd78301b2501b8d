"""Drives a headless Chromium, which can reach nothing but loopback, by its DevTools protocol."""

import base64
import io
import itertools
import json
import shutil
import subprocess
import time
from contextlib import contextmanager

import numpy as np
from PIL import Image
from websockets.sync.client import connect

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_FLAGS = (
    *("--headless", "--no-sandbox", "--no-first-run", "--remote-debugging-port=0"),
    *("--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-dev-shm-usage"),
    *("--disable-background-networking", "--disable-component-update", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
# Software drawing is slow, so the page gets a frame only when the test asks for one.
_ON_DEMAND = """
window.waiting = new Map(); let count = 0;
window.requestAnimationFrame = (call) => (waiting.set(++count, call), count);
window.cancelAnimationFrame = (number) => waiting.delete(number);
window.draw = () => { const calls = [...waiting.values()]; waiting.clear();
    calls.forEach((call) => call(performance.now())); };
"""
_PATIENCE = 600


def wait_until(condition):
    deadline = time.monotonic() + _PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return result


class Browser:
    def __init__(self, socket, url, size):
        self._socket, self._numbers, self._session = socket, itertools.count(), {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)
        self.call("Page.enable")
        self.call("Page.addScriptToEvaluateOnNewDocument", source=_ON_DEMAND)
        self.call("Page.navigate", url=url)

    def call(self, method, **params):
        number = next(self._numbers)
        message = {"id": number, "method": method, "params": params}
        self._socket.send(json.dumps(message | self._session))
        while (reply := json.loads(self._socket.recv(_PATIENCE))).get("id") != number:
            pass
        return reply["result"]

    def run(self, script):
        return self.call("Runtime.evaluate", expression=script, returnByValue=True)["result"].get(
            "value"
        )

    def wait_for(self, text):
        wait_until(lambda: text in (self.run("window.draw?.(); document.body?.innerText") or ""))

    def click(self, x, y):
        for kind in ("mouseMoved", "mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def click_on(self, element, across=0.5):
        """`element` is a script that finds it."""
        box = self.run(f"({element}).getBoundingClientRect().toJSON()")
        self.click(box["x"] + across * box["width"], box["y"] + box["height"] / 2)

    def screenshot(self, path):
        for _ in range(4):
            time.sleep(0.3)
            self.run("window.draw()")
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
        return np.asarray(Image.open(io.BytesIO(path.read_bytes())).convert("RGB"), int)


@contextmanager
def open_browser(url, profile, size=(1000, 700)):
    command = [CHROMIUM, *_FLAGS, f"--user-data-dir={profile}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            file = profile / "DevToolsActivePort"
            port, path = wait_until(lambda: file.exists() and file.read_text().split())
            with connect(
                f"ws://127.0.0.1:{port}{path}", max_size=None, proxy=None, ping_interval=None
            ) as socket:
                yield Browser(socket, url, size)
        finally:
            process.terminate()
