"""Drives headless Chromium through its DevTools protocol, on a pair of pipes."""

import itertools
import json
import os
import select
import subprocess

import pytest

FLAGS = [
    *("--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-dev-shm-usage"),
    *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"),
    "--no-sandbox",  # Containers and root cannot have one. Only our own pages are opened.
]
TIMEOUT_S = 120


class Browser:
    """`problems` has the current page's script errors, dialogs and attempts to load anything."""

    def __init__(self, profile):
        flags = [*FLAGS, f"--user-data-dir={profile}"]
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 >&2', "sh", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        self.ids, self.unread, self.session = itertools.count(1), b"", {}
        self.problems, self.is_loaded = [], False
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in "Page", "Runtime", "Log":
            self.call(f"{domain}.enable")

    def close(self):
        self.process.terminate()
        self.process.communicate(timeout=TIMEOUT_S)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], TIMEOUT_S)[0], "Chromium is silent"
            data = os.read(self.process.stdout.fileno(), 1 << 20)
            assert data, "Chromium is missing or has crashed"
            self.unread += data
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        method = message.get("method")
        assert method != "Page.javascriptDialogOpening", "the page ran a name as a script"
        if method in ("Runtime.exceptionThrown", "Log.entryAdded"):
            self.problems.append(message["params"])
        self.is_loaded |= method == "Page.loadEventFired"
        return message

    def call(self, method, **params):
        request = {"id": next(self.ids), "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != request["id"]:
            pass
        assert "error" not in message, message
        return message["result"]

    def open(self, path, *, width=1280, height=1000, scheme="light"):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)
        self.problems, self.is_loaded = [], False
        self.call("Page.navigate", url=path.as_uri())
        while not self.is_loaded:
            self.receive()

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="it.textContent"):
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.map((it) => {expression})")

    def boxes(self, selector):
        return self.each(selector, "it.getBoundingClientRect().toJSON()")

    def mouse(self, action, x, y, clicks=1):
        """`action` is "Moved", "Pressed" or "Released"."""
        button = {} if action == "Moved" else {"button": "left", "clickCount": clicks}
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y, **button)

    def point_at(self, selector):
        self.each(selector, "it.scrollIntoView({block: 'nearest'})")
        box = self.boxes(selector)[0]
        middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self.mouse("Moved", *middle)
        return middle

    def click(self, selector, clicks=1):
        middle = self.point_at(selector)
        self.mouse("Pressed", *middle, clicks)
        self.mouse("Released", *middle, clicks)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()
