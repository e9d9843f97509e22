"""A map as a networkx graph."""

from typing import Any

import networkx
import numpy as np


def to_networkx(obstacles: Any) -> Any:
    """Turn one map, [height, width] with true for a wall, into an undirected networkx graph.

    The graph has a node `(row, column)` for each free cell, and an edge between each two that are one move apart.

    >>> from xrl_rules import mapf
    >>> sorted(mapf.to_networkx([[0, 0], [1, 0]]).edges)
    [((0, 0), (0, 1)), ((0, 1), (1, 1))]
    """
    graph = networkx.grid_2d_graph(*np.shape(obstacles))
    graph.remove_nodes_from((row, column) for row, column in np.argwhere(obstacles).tolist())
    return graph
