"""The functions that Python users call."""

from .evaluating import evaluate
from .segmenting import segment

__all__ = ["evaluate", "segment"]
