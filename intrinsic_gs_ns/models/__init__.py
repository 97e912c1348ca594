"""Optional help from a pretrained image-text model. Nothing here imports torch until a model is needed."""

from ..options import DEFAULT_MODEL
from .encoder import is_downloaded, is_installed
from .words import Match, find, matching_ids, name_objects

__all__ = ["DEFAULT_MODEL", "Match", "find", "is_downloaded", "is_installed", "matching_ids", "name_objects"]
