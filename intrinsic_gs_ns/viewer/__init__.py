"""Seeing, fixing and exporting objects in a browser."""

from .standalone import running, serve

__all__ = ["running", "serve"]
