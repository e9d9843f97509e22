"""The actions, and the names of the 5x7x7 observation."""

from enum import IntEnum

from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.policy import indexed

ACTIONS = ("wait", "north", "south", "west", "east")
MOVES = ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))
WAIT = 0

REACH = 3
SIDE = 2 * REACH + 1
CELLS = SIDE * SIDE
CHANNELS = ("heading", "goal", "blocked", "agent", "claimed")
HEADING, GOAL, BLOCKED, AGENT, CLAIMED = range(0, len(CHANNELS) * CELLS, CELLS)  # where each channel starts
WIDTH = len(CHANNELS) * CELLS


def cell(down: int, right: int) -> int:
    """The position within a channel of the cell at this offset from the agent."""
    return SIDE * (down + REACH) + right + REACH


CENTRE = cell(0, 0)
OFFSETS = tuple((down, right) for down in range(-REACH, REACH + 1) for right in range(-REACH, REACH + 1))
BLOCKED_MOVES = [BLOCKED + cell(*move) for move in MOVES]  # by action; the agent's own cell is never blocked


def _feature(channel: str, down: int, right: int) -> Feature:
    if (channel, down, right) == ("heading", 0, 0):
        return Feature("distance", FeatureType.INT, low=0)
    steps = ((abs(down), "n" if down < 0 else "s"), (abs(right), "w" if right < 0 else "e"))
    name = "_".join([channel, *([f"{count}{side}" for count, side in steps if count] or ["here"])])
    if (down, right) in MOVES[1:]:
        name = indexed(channel, ACTIONS[MOVES.index((down, right))])
    if channel == "heading":
        return Feature(name, FeatureType.FLOAT32, 0, 1)
    return Feature(name, FeatureType.BOOL) if channel in ("goal", "blocked") else Feature(name, FeatureType.INT, low=0)


FEATURES = tuple(_feature(channel, *offset) for channel in CHANNELS for offset in OFFSETS)
COLUMNS = {name: at for at, feature in enumerate(FEATURES) for name in (feature.name, f"feat{at}")}


class Sensing(IntEnum):
    """How much an agent senses. Each level has those before it, and adds columns after the window's."""

    WINDOW = 0
    MEMORY = 1  # its own last action
    TRAIL = 2
    ROUTE = 3


LAST_ACTION, VISITS, ROUTE = WIDTH, WIDTH + 1, WIDTH + 5
WIDTHS = {Sensing.WINDOW: WIDTH, Sensing.MEMORY: VISITS, Sensing.TRAIL: ROUTE, Sensing.ROUTE: ROUTE + 4}
SENSORS = (
    *FEATURES,
    Feature("last_action", FeatureType.INT, -1, len(ACTIONS) - 1),
    *(Feature(indexed("visits", move), FeatureType.INT, low=0) for move in ACTIONS[1:]),
    *(Feature(indexed("route", move), FeatureType.BOOL) for move in ACTIONS[1:]),
)
COLUMNS |= {feature.name: at for at, feature in enumerate(SENSORS) if at >= VISITS}
# Second names for the window's cells that touch a neighbouring cell, as seen when facing that neighbour.
COLUMNS |= {
    indexed(f"{channel}_{side}", action): start + cell(down + further[0], right + further[1])
    for channel, start in (("blocked", BLOCKED), ("agent", AGENT))
    for action, (down, right) in zip(ACTIONS[1:], MOVES[1:], strict=True)
    for side, further in (("ahead", (down, right)), ("left", (-right, down)), ("right", (right, -down)))
}
