"""What a segmenting run ends with."""

from collections import Counter
from pathlib import Path

from rich.text import Text

from ..result import Result, SceneObject, layout
from .terminal import command_line, say, show_table

_LISTED = 12
_NUMBERS = ("id", "Gaussians", "margin")
_PLURALS = {"object": "objects", "background": "background surfaces", "floater": "floater groups"}


def show_summary(result: Result, folder: Path, seconds: float, *, with_hints: bool) -> None:
    show_table(
        ["", "id", "name", "Gaussians", "margin", ""], map(_row, result.objects[:_LISTED]), right=_NUMBERS
    )
    if len(result.objects) > _LISTED:
        say(f"  and {len(result.objects) - _LISTED:,} more in {layout.SUMMARY}")
    kinds = Counter(entry.kind for entry in result.objects)
    found = [
        f"{kinds[kind]:,} {plural[: -1 if kinds[kind] == 1 else None]}"
        for kind, plural in _PLURALS.items()
        if kinds[kind]
    ]
    say(
        "",
        f"Found {', '.join(found) or 'nothing'} among {len(result.labels):,} Gaussians in {seconds:.1f} s.",
    )
    if result.edits:
        say(f"The {len(result.edits)} earlier edits in this folder were kept, and apply to the new result.")
    for name, contents in {
        layout.OVERVIEW: "a few views, with each segment's id on it",
        "objects.png": "each object alone, over its id",
        "plan.png": "the scene from above, with the ids",
        layout.OBJECTS: "one PLY for each segment",
        layout.LABELS: "one label for each input row",
        layout.SUMMARY: "sizes, boxes, kinds and what each stands on",
    }.items():
        say(f"Wrote {folder / name}: {contents}")
    if with_hints:
        say(f"To see and edit, which these files follow: {command_line('view', folder)}")
        say(f"To lift out or, with --invert, remove: {command_line('export', folder, '--objects', 'ID')}")


def _row(entry: SceneObject) -> list[object]:
    swatch = Text("  ", style="on rgb({},{},{})".format(*entry.colour))
    flags = [flag for flag in ("moving", "weak") if getattr(entry, flag)]
    margin = "" if entry.margin is None else f"{entry.margin:.2f}"
    return [swatch, entry.id, entry.name, f"{entry.size:,}", margin, ", ".join(flags)]
