"""Scoring labels against object masks."""

from .masks import Masks, read_masks
from .scores import RULES, ObjectScore, Report, evaluate_labels

__all__ = ["RULES", "Masks", "ObjectScore", "Report", "evaluate_labels", "read_masks"]
