"""From what a user gives as `world=` to a `World`: nothing, the name of a built-in world, a file, or a world's text."""

import os

from xrl_rules.files import AnyPath, read_text
from xrl_rules.ir.policy import Policy
from xrl_rules.language.worlds import read_world
from xrl_rules.verification.worlds.base import World
from xrl_rules.verification.worlds.closed_loop import ClosedLoop
from xrl_rules.verification.worlds.open_loop import OpenLoop

PATH_FINDING = "mapf"


def load_world(source: AnyPath | None, policy: Policy) -> World:
    """The policy in the given world. It gains the names that the world declares, and the world's own properties."""
    if source is None:
        return OpenLoop(policy)
    if source == PATH_FINDING:
        from xrl_rules.envs.mapf.binding import with_every_sensor
        from xrl_rules.envs.mapf.world import MapfWorld

        return MapfWorld(with_every_sensor(policy))
    name = "<world>" if _is_text(source) else str(source)
    description, policy = read_world(policy, world_text(source), name)
    return ClosedLoop(policy, description)


def has_maps(source: AnyPath | None) -> bool:
    """Whether this world is played on maps, so that its counterexamples are drawn as maps and policies are measured."""
    return source == PATH_FINDING


def world_text(source: AnyPath | None) -> str:
    """The text of a world that the user wrote, whether it is given as such or as a file. It is empty for any other."""
    if source is None or source == PATH_FINDING:
        return ""
    return str(source) if _is_text(source) else read_text(source)


def _is_text(source: AnyPath) -> bool:
    return not isinstance(source, os.PathLike) and len(source.split()) > 1 and not os.path.exists(source)
