"""A map as a networkx graph."""

from typing import Any

import networkx
import numpy as np


def to_networkx(obstacles: Any) -> Any:
    """A node `(row, column)` for each free cell, and an edge for each move."""
    graph = networkx.grid_2d_graph(*np.shape(obstacles))
    graph.remove_nodes_from((row, column) for row, column in np.argwhere(obstacles).tolist())
    return graph
