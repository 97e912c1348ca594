"""The `find` subcommand."""

import json
import sys
from dataclasses import dataclass, field
from typing import Annotated

import tyro

from .shared import Flag, Modelling, Opening, ResultFolder


@dataclass(frozen=True)
class Find:
    """List the objects that some words describe, best first. Needs the extra `models`."""

    result: ResultFolder
    """A result folder."""
    text: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="TEXT")]
    """A thing, such as armchair or "red car"."""
    json: Flag = False
    """Print a JSON list, with the id, name and score of each match."""
    modelling: Modelling = field(default_factory=Modelling)
    opening: Opening = field(default_factory=Opening)

    def run(self) -> None:
        from ..models import find
        from .terminal import progress, say, show_table

        result = self.opening.open(self.result)
        with progress() as on_stage:
            matches = find(result, self.text, **vars(self.modelling), on_stage=on_stage)
        if self.json:
            sys.stdout.write(json.dumps([match._asdict() for match in matches], indent=1) + "\n")
        elif matches:
            rows = [(match.id, match.name, f"{match.score:.2f}") for match in matches]
            show_table(("id", "name", "score"), rows, right=("id", "score"))
        else:
            say(f'Nothing matches "{self.text}".')
