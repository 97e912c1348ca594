"""A page without a browser: it hands a panel the texts that viser would."""

import json
import time
from types import SimpleNamespace

import numpy as np

from intrinsic_gs_ns.viewer.placement import Viewpoint

_RECEIVE = "window.intrinsicGs.receive(..."


class ScriptedPage:
    def __init__(self, panel):
        self.panel, self.state, self.numbered, self.received = panel, {}, 0, 0
        self.clients, self.downloads = {}, {}
        panel.server.get_clients = lambda: self.clients
        self.connect()

    def connect(self):
        """Or connect again, as after a lost link."""
        self.client = SimpleNamespace(
            client_id=len(self.clients) and self.client.client_id + 1,
            _websock_connection=SimpleNamespace(queue_message=self._receive),
            send_file_download=lambda name, content, **_: self.downloads.update({name: content}),
            flush=lambda: None,
            atomic=self.panel.server.atomic,
            camera=SimpleNamespace(aspect=1.0),
        )
        self.clients, self.state = {self.client.client_id: self.client}, {}
        self.transmit([])
        self.until(lambda: "done" in self.state)

    def _receive(self, message):
        self.received += len(message.source)
        self.state.update(json.loads(message.source[len(_RECEIVE) : -1])[1])

    def until(self, condition, patience=120):
        deadline = time.monotonic() + patience
        while not condition():
            assert time.monotonic() < deadline, self.state.get("message")
            time.sleep(0.001)

    def action(self, kind, **details):
        self.numbered += 1
        defaults = {"scope": "Selection", "format": "ply", "exact": False, "extend": False}
        return defaults | details | {"kind": kind, "number": self.numbered, "time": self.state["time"]}

    def transmit(self, actions):
        self.panel._pages._hear(self.client.client_id, json.dumps({"page": "scripted", "actions": actions}))

    def do(self, kind, **details):
        """Returns the message, once the action and any export are done."""
        self.transmit([self.action(kind, **details)])
        self.until(lambda: self.state["done"] == self.numbered)
        self.until(lambda: not self.state["message"].startswith("Writing"))
        return self.state["message"]

    def key(self, label):
        return next(entry[0] for entry in self.state["entries"] if entry[1] == label)

    def view(self, viewpoint: Viewpoint):
        """What a square page would report from there."""
        placement = self.panel.display.placement
        back = placement.rotation @ (viewpoint.position - viewpoint.target)
        right = np.cross(placement.rotation @ viewpoint.up, back)
        axes = np.column_stack([right, np.cross(back, right), back])
        pose = np.eye(4)
        pose[:3] = np.column_stack(
            [axes / np.linalg.norm(axes, axis=0), placement.to_world(viewpoint.position)]
        )
        return {"pose": pose.ravel().tolist(), "fov": float(np.degrees(viewpoint.fov)), "aspect": 1.0}
