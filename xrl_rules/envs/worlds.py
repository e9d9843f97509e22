"""From what a user gives as `world=` and `env=` to a `World`.

A world is nothing, the name of a built-in world, a file, or a world's text. An environment is one of Gymnasium.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from xrl_rules.errors import InputError, XrlError, optional_import
from xrl_rules.files import AnyPath, read_text
from xrl_rules.ir.policy import Policy
from xrl_rules.language.reader import read_spec
from xrl_rules.language.worlds import read_world
from xrl_rules.verification.worlds.base import World
from xrl_rules.verification.worlds.closed_loop import ClosedLoop
from xrl_rules.verification.worlds.open_loop import OpenLoop

if TYPE_CHECKING:
    from xrl_rules.envs.gym.environment import EnvironmentSource

PATH_FINDING = "mapf"

Texts = Sequence[tuple[str, str]]
"""The parts of a spec. Each is a text, and the name that errors call it by."""


def load_world(
    source: AnyPath | None, policy: Policy, env: "EnvironmentSource | None" = None, specs: Texts = ()
) -> World:
    """The policy in the given world. It gains the world's names and properties, and then the `specs`.

    With `env` alone, the world is that environment's transition table. With both, the world is tested against it.
    """
    world = _world_around(source, policy, env)
    for text, name in specs:
        world = replace(world, policy=read_spec(world.policy, text, name))
    return world


def load_closed_loop(
    source: AnyPath | None, policy: Policy, env: "EnvironmentSource | None" = None, specs: Texts = ()
) -> ClosedLoop:
    """`load_world`, for a job that builds on the world's description.

    Raises `XrlError` if there is no description, or if the world fails its test against the environment.
    """
    if env is None and source in (None, PATH_FINDING):
        raise XrlError("this needs a world that is written in a file, or an environment with a transition table")
    world = load_world(source, policy, env, specs)
    assert isinstance(world, ClosedLoop)
    if world.fault:
        raise InputError(f"the world does not fit the environment: {world.fault}")
    return world


def has_maps(source: AnyPath | None) -> bool:
    """Whether this world is played on maps, so that its counterexamples are drawn as maps and policies are measured."""
    return source == PATH_FINDING


def world_text(source: AnyPath | None) -> str:
    """The text of a world that the user wrote, whether it is given as such or as a file. It is empty for any other."""
    if source is None or source == PATH_FINDING:
        return ""
    return str(source) if _is_text(source) else read_text(source)


def _world_around(source: AnyPath | None, policy: Policy, env: "EnvironmentSource | None") -> World:
    if env is not None:
        return _environment_loop(source, policy, env)
    if source is None:
        return OpenLoop(policy)
    if source == PATH_FINDING:
        from xrl_rules.envs.mapf.binding import with_every_sensor
        from xrl_rules.envs.mapf.world import MapfWorld

        return MapfWorld(with_every_sensor(policy))
    return _written_loop(source, policy)


def _written_loop(source: AnyPath, policy: Policy) -> ClosedLoop:
    name = "<world>" if _is_text(source) else str(source)
    description, policy = read_world(policy, world_text(source), name)
    return ClosedLoop(policy, description)


def _environment_loop(source: AnyPath | None, policy: Policy, env: "EnvironmentSource") -> ClosedLoop:
    if source == PATH_FINDING:
        raise XrlError(f"the world {PATH_FINDING} has its own simulator, and takes no environment")
    with optional_import("gymnasium", "gym"):
        from xrl_rules.envs.gym.checked_loop import CheckedLoop
        from xrl_rules.envs.gym.environment import as_environment
        from xrl_rules.envs.gym.table_loop import TableLoop

    if source is None:
        return TableLoop.of(policy, as_environment(env))
    return CheckedLoop.of(policy, _written_loop(source, policy), as_environment(env))


def _is_text(source: AnyPath) -> bool:
    return not isinstance(source, os.PathLike) and len(source.split()) > 1 and not os.path.exists(source)
