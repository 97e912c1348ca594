"""splat-transform and Khronos's glTF validator, from the npm prefix that NODE_TOOLS names."""

import json
import os
import subprocess
from pathlib import Path

import pytest

needs_node_tools = pytest.mark.skipif(
    "NODE_TOOLS" not in os.environ, reason="NODE_TOOLS is not set: see .ci/run"
)
_VALIDATE = """
const bytes = new Uint8Array(require("fs").readFileSync(process.argv[2]));
require(process.argv[1]).validateBytes(bytes).then(report => console.log(JSON.stringify(report.issues)));
"""


def _node(*arguments):
    done = subprocess.run(["node", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def _package(name):
    return Path(os.environ["NODE_TOOLS"]).absolute() / "node_modules" / name


def splat_transform(*arguments):
    """Returns the last argument, which is the output."""
    program = _package("@playcanvas/splat-transform/bin/cli.mjs")
    _node(program, "-g", "cpu", "--max-workers", "0", *arguments)
    return arguments[-1]


def gltf_issues(path):
    """The validator's errors and warnings."""
    issues = json.loads(_node("-e", _VALIDATE, _package("gltf-validator"), path))
    assert not issues["truncated"]
    return [message for message in issues["messages"] if message["severity"] < 2]
