"""Cameras and photographs, in the frame and the order that each trainer gave them."""

from .attaching import attach_dataset, find_dataset
from .conventions import Dataset, Trainer
from .layouts import locate_dataset, read_dataset

__all__ = ["Dataset", "Trainer", "attach_dataset", "find_dataset", "locate_dataset", "read_dataset"]
