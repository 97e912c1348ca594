"""Nearest neighbours, and the weighted graph that they make."""

from .contract import contract, members
from .neighbours import nearest_neighbours
from .symmetric import Graph, symmetric_graph
from .tree import spatial_order

__all__ = ["Graph", "contract", "members", "nearest_neighbours", "spatial_order", "symmetric_graph"]
