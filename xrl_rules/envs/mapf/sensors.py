"""What an agent can do and sense: the actions, and the name and column of every feature in an observation.

An observation starts with the window: five channels of 7x7 cells around the agent, row by row. The columns of the
further sensors follow it, as far as the level of `Sensing` asks for them.
"""

from collections.abc import Iterator
from enum import IntEnum

from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.policy import indexed_name

ACTIONS = ("wait", "north", "south", "west", "east")
MOVES = ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))  # for each action, the rows down and the columns right
WAIT = 0

VIEW_RADIUS = 3  # how many cells an agent sees in each direction
WINDOW_SIDE = 2 * VIEW_RADIUS + 1  # the cells along one side of the window
WINDOW_CELLS = WINDOW_SIDE * WINDOW_SIDE  # the cells in the window, and so the features in one channel
CHANNELS = ("heading", "goal", "blocked", "agent", "claimed")
FEATURE_COUNT = len(CHANNELS) * WINDOW_CELLS  # the features in the window

# The first column of each channel, and of each sensor beyond the window. The last two have a column for each move.
HEADING, GOAL, BLOCKED, AGENT, CLAIMED = range(0, FEATURE_COUNT, WINDOW_CELLS)
LAST_ACTION = FEATURE_COUNT
VISITS = LAST_ACTION + 1
ROUTE = VISITS + 4


class Sensing(IntEnum):
    """How much an agent senses. Each level includes the levels before it, and adds columns to the observation."""

    WINDOW = 0  # the 7x7 cells around the agent
    MEMORY = 1  # its own last action
    TRAIL = 2  # how many steps it has spent on each neighbouring cell
    ROUTE = 3  # which moves shorten its shortest path


OBSERVATION_SIZES = {
    Sensing.WINDOW: FEATURE_COUNT,
    Sensing.MEMORY: VISITS,
    Sensing.TRAIL: ROUTE,
    Sensing.ROUTE: ROUTE + 4,
}


def cell_index(down: int, right: int) -> int:
    """Return the position within a channel of the cell that lies so many rows down and columns right of the agent."""
    return WINDOW_SIDE * (down + VIEW_RADIUS) + right + VIEW_RADIUS


_AXIS = range(-VIEW_RADIUS, VIEW_RADIUS + 1)
OFFSETS = tuple((down, right) for down in _AXIS for right in _AXIS)  # of the cells of a channel, in their order
CENTRE = cell_index(0, 0)
DISTANCE = HEADING + CENTRE  # the column of the distance to the goal, which is 0 only on the goal
BLOCKED_MOVES = [BLOCKED + cell_index(*move) for move in MOVES]  # by action; the agent's own cell is never blocked


def _window_name(channel: str, down: int, right: int) -> str:
    """Name a cell of a channel: `goal_here`, `goal[north]` for a neighbour, or `goal_2n_1e` further out."""
    if (down, right) == (0, 0):
        return f"{channel}_here"
    if (down, right) in MOVES:
        return indexed_name(channel, ACTIONS[MOVES.index((down, right))])
    name = channel
    if down:
        name += f"_{-down}n" if down < 0 else f"_{down}s"
    if right:
        name += f"_{-right}w" if right < 0 else f"_{right}e"
    return name


def _window_feature(channel: str, down: int, right: int) -> Feature:
    if (channel, down, right) == ("heading", 0, 0):
        return Feature("distance", FeatureType.INT, low=0)
    name = _window_name(channel, down, right)
    if channel == "heading":
        return Feature(name, FeatureType.FLOAT32, 0, 1)
    if channel in ("goal", "blocked"):
        return Feature(name, FeatureType.BOOL)
    return Feature(name, FeatureType.INT, low=0)


FEATURES = tuple(_window_feature(channel, *offset) for channel in CHANNELS for offset in OFFSETS)
"""The features of the window, by column."""

SENSORS = (
    *FEATURES,
    Feature("last_action", FeatureType.INT, -1, len(ACTIONS) - 1),
    *(Feature(indexed_name("visits", move), FeatureType.INT, low=0) for move in ACTIONS[1:]),
    *(Feature(indexed_name("route", move), FeatureType.BOOL) for move in ACTIONS[1:]),
)
"""The features of the fullest observation, by column."""


def _named_columns() -> Iterator[tuple[str, int]]:
    for column, feature in enumerate(FEATURES):
        yield feature.name, column
        yield f"feat{column}", column
    for column in range(VISITS, len(SENSORS)):  # `last_action` is a word of the language, and is never declared
        yield SENSORS[column].name, column
    # The cells that touch a neighbouring cell have second names, as seen when facing that neighbour.
    for channel, first_column in (("blocked", BLOCKED), ("agent", AGENT)):
        for action, (down, right) in zip(ACTIONS[1:], MOVES[1:], strict=True):
            yield indexed_name(f"{channel}_ahead", action), first_column + cell_index(2 * down, 2 * right)
            yield indexed_name(f"{channel}_left", action), first_column + cell_index(down - right, right + down)
            yield indexed_name(f"{channel}_right", action), first_column + cell_index(down + right, right - down)


COLUMNS = dict(_named_columns())
"""The column for every name that a policy may declare as a feature."""
