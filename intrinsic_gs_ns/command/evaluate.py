"""The `evaluate` subcommand."""

import json
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..errors import InputError
from ..options import Device, Rule
from .shared import Flag, Objects, Opening, ResultFolder


@dataclass(frozen=True)
class Evaluate:
    """Score a result, with its edits, against true masks."""

    result: ResultFolder
    """A result folder."""
    masks: Path | None = None
    """PNGs of object ids named after the views (by default DATASET/instances), or a Mask-Benchmark scene."""
    rule: Rule = "pooled"
    """Pool pixels over views, average IoU per frame, or do that with the chosen Gaussians drawn alone."""
    objects: Objects = ()
    """The ids or names that stand for the masks' only target, in place of the best single segment."""
    labels: Path | None = None
    """Score this .npy of one label a row, from any method, in place of the result's own."""
    json: Flag = False
    """Print JSON in place of the table."""
    device: Device = "auto"
    """Where to render and deform."""
    opening: Opening = field(default_factory=Opening)

    def run(self) -> None:
        from ..api import evaluate
        from ..files.faults import reading
        from .terminal import progress, say, show_table

        if self.labels and self.opening.granularity is not None:
            raise InputError("--labels replaces the result's labels, so --granularity has no effect")
        result, labels = self.opening.open(self.result), None
        if self.labels:
            import numpy as np

            with reading(self.labels):
                labels = np.lib.format.open_memmap(self.labels, mode="r")
        with progress("evaluate"):
            report = evaluate(
                result, self.masks, rule=self.rule, objects=self.objects, labels=labels, device=self.device
            )
        means = {"miou": report.miou, "macc": report.macc, "greedy_miou": report.greedy_miou}
        if self.json:
            sys.stdout.write(json.dumps(means | asdict(report), indent=1) + "\n")
            return
        rows = [
            [s.id, s.name, " ".join(map(str, s.labels)), *_figures(s.iou, s.accuracy, s.greedy_iou)]
            for s in report.objects
        ]
        headings = ["mask", "name", "segment", "IoU", "accuracy", "greedy union"]
        show_table(headings, [*rows, ["", "mean", "", *_figures(*means.values())]], right=headings[2:])
        say("", f"{report.views} views. Rule {report.rule}.")


def _figures(*values: float) -> list[str]:
    return [f"{value:.3f}" for value in values]
