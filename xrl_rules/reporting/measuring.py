"""The figures and importance maps of a path finding policy."""

from typing import NamedTuple

from xrl_rules.analysis.size import counted
from xrl_rules.envs.mapf.binding import BoundPolicy
from xrl_rules.envs.mapf.instances import Instances, generate
from xrl_rules.envs.mapf.sensors import CELLS, CENTRE, CHANNELS, FEATURES, SIDE, Sensing
from xrl_rules.envs.mapf.simulator import HORIZON
from xrl_rules.errors import InputError, require_type
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.mapf.dataset import DENSITIES
from xrl_rules.learn.mapf.decisions import collect
from xrl_rules.learn.mapf.evaluate import evaluate
from xrl_rules.learn.mapf.fidelity import IMPORTANCE_ROWS, importance, importance_maps
from xrl_rules.reporting.figures import Evaluation, tables

MAPS_A_DENSITY, SIZE, AGENTS = 25, 40, 8
TITLE = "Path finding"


class Share(NamedTuple):
    feature: str
    share: float


class Importance(NamedTuple):
    """`maps` has the `side` x `side` cells of each map. `partial` says that the policy senses more than these."""

    maps: dict[str, list[Share]]
    side: int
    partial: bool

    @property
    def ranking(self) -> list[Share]:
        cells = (cell for cells in self.maps.values() for cell in cells if cell.share)
        return sorted(cells, key=lambda cell: -cell.share)


def measured(policy: Policy, given: Instances | None, seed: int) -> tuple[Evaluation, Importance | None]:
    """A policy that cannot play the maps still gets its report, which says why it has no figures."""
    maps = generate(MAPS_A_DENSITY, SIZE, DENSITIES, AGENTS, seed) if given is None else given
    require_type(maps, Instances, "instances (xrl_rules.mapf.load_instances and generate make them)")
    actor = BoundPolicy(policy)
    try:
        figures = evaluate(actor, maps, [seed]).as_dict()
        shares = importance(actor, collect(actor, maps, IMPORTANCE_ROWS, seed), seed)
    except InputError as error:
        return Evaluation(TITLE, f"Not measured: {error}.", []), None
    height, width = maps.obstacles.shape[1:]
    played = f"{counted(len(maps), 'generated map' if given is None else 'given map')} of {height}x{width}"
    origin = (
        f"Measured for this report on {played}, with {counted(maps.agents, 'agent')}, {HORIZON} steps, seed {seed}."
    )
    cells = {title: _cells(title, own.tolist()) for title, own in importance_maps(shares).items()}
    return Evaluation(TITLE, origin, list(tables(figures))), Importance(cells, SIDE, actor.sensing > Sensing.WINDOW)


def _cells(title: str, shares: list[float]) -> list[Share]:
    """Name the cells of one map. A cell that is no part of it gets no name."""
    if title == "distance":
        names = [title if at == CENTRE else "" for at in range(CELLS)]
    else:
        first = CHANNELS.index(title) * CELLS
        names = ["" if feature.name == "distance" else feature.name for feature in FEATURES[first : first + CELLS]]
    return [Share(name, share) for name, share in zip(names, shares, strict=True)]
