"""The `name` subcommand."""

from dataclasses import dataclass, field
from pathlib import Path

from .shared import Modelling, Opening, ResultFolder


@dataclass(frozen=True)
class Name:
    """Name the objects that a model is sure of, but none that you named. Needs the extra `models`."""

    result: ResultFolder
    """A result folder."""
    vocabulary: Path | None = None
    """A UTF-8 text file of the names to choose from, one a line. The default is everyday things."""
    modelling: Modelling = field(default_factory=Modelling)
    opening: Opening = field(default_factory=Opening)

    def run(self) -> None:
        from ..models import name_objects
        from .terminal import command_line, progress, say, show_table

        result = self.opening.open(self.result)
        with progress() as on_stage:
            named = name_objects(result, self.vocabulary, **vars(self.modelling), on_stage=on_stage)
            if is_changed := named.edits != result.edits:
                on_stage("write")
                named.save()
        if rows := [(entry.id, entry.name) for entry in named.objects if entry.named_by == "model"]:
            show_table(("id", "model-labelled name"), rows, right=("id",))
        say(named.message)
        if is_changed:
            say(f"To take that back: {command_line('edit', self.result, '--undo')}")
