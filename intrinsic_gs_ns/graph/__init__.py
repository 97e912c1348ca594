"""Nearest neighbours, and the weighted graph that they make."""

from .affinity import Graph, contract, members, symmetric_graph
from .neighbours import nearest_neighbours
from .tree import spatial_order

__all__ = ["Graph", "contract", "members", "nearest_neighbours", "spatial_order", "symmetric_graph"]
