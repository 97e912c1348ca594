"""Selecting and correcting objects, with no user interface."""

from .selection import Selection
from .session import Session

__all__ = ["Selection", "Session"]
