"""One row through the first splits of a program, in as few Python operations as it can take."""

from collections.abc import Sequence
from functools import cache
from math import inf, nextafter
from typing import Any

from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir.features import OTHER
from xrl_rules.runner.interpreter import SPLIT, Interpreter
from xrl_rules.runner.observations import encode

_NO_SPLIT = (None,) * 7


class Shortcut:
    """The splits as tuples that hold their successors, so that a large tree waits for memory once a level."""

    @collector_paused()
    def __init__(self, machine: Interpreter) -> None:
        self.machine, self.features = machine, machine.features
        self.names, self.positions = [feature.name for feature in self.features], list(range(len(self.features)))
        forks, end = list[Any](), cache(lambda at: (*_NO_SPLIT, at))
        for at, cell in enumerate(machine.cells[: machine.entry + 1]):
            if cell.operation == SPLIT and OTHER not in self.features[cell.index].members:
                # Each side then needs a check of just one end. A new float lies near its fork in memory.
                threshold = min(max(cell.number, nextafter(cell.least, -inf)), cell.most) + 0.0
                ways = forks[cell.first], forks[cell.second]
                forks.append((cell.index, cell.least, threshold, cell.most, cell.whole, *ways, at))
            else:
                forks.append(end(machine.settled(at)))
        self.root = forks[-1]

    def __reduce__(self) -> tuple[Any, ...]:
        return Shortcut, (self.machine,)  # the tuples may nest too deeply to be copied

    def follow(self, values: Any, keys: Sequence[Any]) -> int:
        """Where the splits lead, as `Machine.settled` gives it. A value that does not fit stops at its split."""
        index, least, threshold, most, whole, low, high, at = self.root
        while low is not None:
            try:
                value = values[keys[index]]
            except KeyError:
                break
            if value.__class__ is not float:
                value = encode(self.features[index], value)
            if whole and value % 1:
                break
            if value <= threshold:
                if value < least:
                    break
                index, least, threshold, most, whole, low, high, at = low
            elif value <= most:
                index, least, threshold, most, whole, low, high, at = high
            else:
                break
        return at  # type: ignore[no-any-return]
