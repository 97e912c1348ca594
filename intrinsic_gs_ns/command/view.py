"""The `view` subcommand."""

from dataclasses import dataclass, field

from .shared import Flag, Opening, ResultFolder, check_address, serve


@dataclass(frozen=True)
class View:
    """See, fix and export a result's objects in a browser."""

    result: ResultFolder
    """A result folder."""
    port: int | None = None
    """If it is taken, the next free one is used."""
    host: str | None = None
    """The default, 127.0.0.1, lets only this machine in."""
    nerfstudio: Flag = False
    """Open a splatfacto run in nerfstudio's own viewer, with the same panel."""
    opening: Opening = field(default_factory=Opening)

    def run(self) -> None:
        check_address(self.host, self.port)
        serve(self.opening.open(self.result), self.host, self.port, nerfstudio=self.nerfstudio)
