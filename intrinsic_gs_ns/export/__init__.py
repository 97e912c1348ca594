"""Files, images and tensors made from a result's objects."""

from .files import export_objects
from .tensors import to_splats
from .views import render_views

__all__ = ["export_objects", "render_views", "to_splats"]
