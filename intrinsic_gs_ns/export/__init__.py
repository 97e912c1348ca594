"""Files, images and tensors made from a result's objects."""

from .views import render_views
from .writing import export_objects, to_splats

__all__ = ["export_objects", "render_views", "to_splats"]
