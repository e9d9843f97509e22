"""The values that a search tries for each input.

An input that is only compared with thresholds needs just one value between each two of them. So even a float can have
few options. An input that is part of a sum needs all its values.
"""

import math
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.ir.conditions import Compare, conjuncts
from xrl_rules.ir.features import Feature
from xrl_rules.lowering.program import Instruction, Program, Split, Write, features_read
from xrl_rules.lowering.system import TransitionSystem

MAX_OPTIONS = 12_000_000
FEW_VALUES = 100


class Options(NamedTuple):
    """The values to try, with those near zero first. A random input also has the weight that each stands for.

    There are no values if there would be too many.
    """

    values: NDArray[np.float64]
    weights: NDArray[np.float64] | None = None


def slots_read(*programs: Program) -> set[int]:
    """The slots whose values the programs test or compute with."""
    return {slot for program in programs for instruction in program.code for slot in _operands(instruction)}


def _operands(instruction: Instruction) -> Collection[int]:
    return instruction.sources if isinstance(instruction, Write) else features_read(instruction)


def has_few_values(feature: Feature) -> bool:
    """Whether it costs little to try every value of a feature."""
    return feature.whole and feature.most - feature.least < FEW_VALUES


def interval_ends(system: TransitionSystem, recorded: Collection[int]) -> dict[int, list[float]]:
    """For each input that gets one value from each of some intervals, the upper end of each interval but the last.

    An input that is `recorded` and has few values gets them all.
    """
    thresholds: defaultdict[int, set[float]] = defaultdict(set)
    in_sums: set[int] = set()
    for program in system.programs:
        for instruction in program.code:
            if isinstance(instruction, Split):
                thresholds[instruction.feature].add(instruction.threshold)
            else:
                in_sums.update(_operands(instruction))
    determined = system.world.determined - _open_keys(system) if system.world else frozenset()
    ends = {}
    for slot, feature in enumerate(system.slots[: system.input_count]):
        needs_every_value = slot in in_sums or (slot in recorded and has_few_values(feature))
        if not needs_every_value and feature.name not in determined:
            ends[slot] = sorted(cut for cut in thresholds[slot] if feature.least <= cut < feature.most)
    return ends


def input_options(system: TransitionSystem, recorded: Collection[int]) -> list[Options]:
    """The options of each input, in a search that keeps the values of the `recorded` slots."""
    ends = interval_ends(system, recorded)
    world = system.world
    weights = {distribution.name: distribution.weights for distribution in world.distributions} if world else {}
    sensed = {name for name, _ in world.senses} - _open_keys(system) if world else set()
    options = []
    for slot, feature in enumerate(system.slots[: system.input_count]):
        if feature.name in sensed:  # the world overwrites it, unless it is missing
            lows = highs = np.array([feature.least])
        elif slot in ends:
            lows, highs = _intervals(feature, ends[slot])
        else:
            lows = highs = _every_value(feature, system)
        options.append(_options(feature, lows, highs, weights.get(feature.name)))
    return options


def _open_keys(system: TransitionSystem) -> set[str]:
    """The names of the keys that a task may write. They can get any value, even if the world senses them."""
    return {feature.name for feature in system.slots[: system.input_count] if feature.role == "key"}


def fewest_starts(system: TransitionSystem) -> int:
    """The number of a world's starts if `start` has nothing but bounds on single values, and otherwise 1."""
    world = system.world
    if world is None or not all(isinstance(part, Compare) and part.operator != "!=" for part in conjuncts(world.start)):
        return 1
    return math.prod(int(most - least) + 1 for least, most in map(world.start_range, world.states))


def _every_value(feature: Feature, system: TransitionSystem) -> NDArray[np.float64]:
    """All the values of an input, or none if there are too many. A state is an input only at the start."""
    world = system.world
    least, most = world.start_range(feature) if world and feature in world.states else (feature.least, feature.most)
    return np.arange(least, most + 1) if feature.whole and most - least < MAX_OPTIONS else np.empty(0)


def _intervals(feature: Feature, cuts: list[float]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The lowest and the highest value of each interval into which the cuts divide a feature's domain."""
    return np.array([feature.least, *map(feature.above, cuts)]), np.array([*cuts, feature.most])


def _options(
    feature: Feature, lows: NDArray[np.float64], highs: NDArray[np.float64], weights: tuple[int, ...] | None
) -> Options:
    """One value for each interval. `weights` is None unless the input is random, and empty if it is uniform."""
    values = np.clip(0.0, lows, highs)
    order = np.argsort(np.abs(values), kind="stable")
    if weights is None:
        may_be_missing = feature.missing and len(values) > 0
        return Options(np.append(values[order], math.nan) if may_be_missing else values[order])
    if not weights:
        return Options(values[order], (highs - lows + 1)[order])
    totals = np.add.reduceat(np.array(weights, np.float64), (lows - feature.least).astype(np.int64))
    return Options(values[order], totals[order])
