"""Scoring labels against object masks."""

from .masks import Masks, read_masks
from .scores import Report, evaluate_labels
from .tally import ObjectScore, Tally

__all__ = ["Masks", "ObjectScore", "Report", "Tally", "evaluate_labels", "read_masks"]
