"""The `ns-segment-intrinsic` command."""

from .dispatch import main

__all__ = ["main"]
