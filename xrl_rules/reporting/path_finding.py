"""Measuring a path finding policy for the report: how well it plays, and which features its decisions depend on."""

from typing import NamedTuple

from xrl_rules.analysis.size import count_text
from xrl_rules.envs.mapf.binding import BoundPolicy
from xrl_rules.envs.mapf.instances import Instances, generate
from xrl_rules.envs.mapf.sensors import CENTRE, CHANNELS, FEATURES, WINDOW_CELLS, WINDOW_SIDE, Sensing
from xrl_rules.envs.mapf.simulator import HORIZON
from xrl_rules.errors import InputError, require_type
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.mapf.dataset import DENSITIES
from xrl_rules.learn.mapf.decisions import collect
from xrl_rules.learn.mapf.evaluate import evaluate
from xrl_rules.learn.mapf.fidelity import IMPORTANCE_ROWS, importance, importance_maps
from xrl_rules.reporting.figures import FigureSection, tables

MAPS_PER_DENSITY = 25
MAP_SIZE = 40
AGENTS = 8
TITLE = "Path finding"


class FeatureShare(NamedTuple):
    """A feature's share of the policy's total permutation importance. A cell that shows no feature has no name."""

    feature: str
    share: float


class ImportanceMaps(NamedTuple):
    """The importance of the features in an agent's window, as a map of `side` x `side` cells for each channel.

    `senses_more` says that the policy also reads features outside the window, which the maps leave out.
    """

    maps: dict[str, list[FeatureShare]]
    side: int
    senses_more: bool

    @property
    def ranking(self) -> list[FeatureShare]:
        """The features that matter at all, the most important first."""
        cells = [cell for cells in self.maps.values() for cell in cells if cell.share]
        return sorted(cells, key=lambda cell: -cell.share)


def measure_policy(
    policy: Policy, instances: Instances | None, seed: int
) -> tuple[FigureSection, ImportanceMaps | None]:
    """Play a path finding policy on the instances, or on generated ones, and return its figures and importance maps.

    If the policy fails on the maps, for example by giving no action, the section says why, and there are no maps.
    """
    map_noun = "generated map" if instances is None else "given map"
    if instances is None:
        instances = generate(MAPS_PER_DENSITY, MAP_SIZE, DENSITIES, AGENTS, seed)
    require_type(instances, Instances, "instances (xrl_rules.mapf.load_instances and generate make them)")
    actor = BoundPolicy(policy)
    try:
        figures = evaluate(actor, instances, [seed]).as_dict()
        decisions = collect(actor, instances, IMPORTANCE_ROWS, seed)
        shares = importance(actor, decisions, seed)
    except InputError as error:
        return FigureSection(TITLE, f"Not measured: {error}.", []), None

    height, width = instances.obstacles.shape[1:]
    origin = (
        f"Measured for this report on {count_text(len(instances), map_noun)} of {height}x{width}, "
        f"with {count_text(instances.agents, 'agent')}, {HORIZON} steps, seed {seed}."
    )
    section = FigureSection(TITLE, origin, list(tables(figures)))
    maps = {channel: _name_cells(channel, cells.tolist()) for channel, cells in importance_maps(shares).items()}
    return section, ImportanceMaps(maps, WINDOW_SIDE, senses_more=actor.sensing > Sensing.WINDOW)


def _name_cells(channel: str, shares: list[float]) -> list[FeatureShare]:
    """Pair each cell of one map with its feature. The distance is stored in a channel's cell, but has its own map."""
    if channel == "distance":
        names = [channel if cell == CENTRE else "" for cell in range(WINDOW_CELLS)]
    else:
        first = CHANNELS.index(channel) * WINDOW_CELLS
        names = [
            "" if feature.name == "distance" else feature.name for feature in FEATURES[first : first + WINDOW_CELLS]
        ]
    return [FeatureShare(name, share) for name, share in zip(names, shares, strict=True)]
