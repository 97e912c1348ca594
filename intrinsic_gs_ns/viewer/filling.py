"""The fill on screen. It takes up to a second an object, so one at a time is made beside the actions."""

from collections.abc import Callable

import numpy as np

from ..editing import Session
from ..export.fill import Fill, fill_holes


class Filler:
    def __init__(self, session: Session, later: Callable[..., None]) -> None:
        """`later` is `Panel.later`."""
        self._session, self._later = session, later
        self._removed = np.empty(0, bool)
        self._time: float | None = None
        self._made: Fill | None = None
        self._is_busy = False

    def fill(self, time: float | None) -> Fill | None:
        """For what is hidden and deleted now, or None until it is made. Another moment's serves meanwhile."""
        result = self._session.result
        removed = result.scene.gaussians.usable & ~self._session.shown
        same_rows = np.array_equal(removed, self._removed)
        if not self._is_busy and removed.any() and not (same_rows and time == self._time):
            self._removed, self._time, self._is_busy = removed, time, True
            self._made = self._made if same_rows else None

            def make() -> Fill:
                try:
                    return fill_holes(result, removed, time)
                except Exception:
                    self._is_busy = False
                    raise

            self._later(make, self._keep)
        return self._made if same_rows else None

    def _keep(self, fill: Fill) -> str | None:
        is_news, self._made, self._is_busy = self._made is None, fill, False
        if not is_news:
            return None
        added = [f"Filled with {len(fill.gaussians):,} new Gaussians."] if len(fill.gaussians) else []
        return " ".join([*added, *fill.notes]) or "There is no hole to fill."
