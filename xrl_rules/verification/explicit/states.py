"""The set of states that a search has found. Each is packed into a few words, and has the number of its arrival."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from xrl_rules.ir.features import Feature
from xrl_rules.runner.kernel import inlined, kernel

WORD_BITS = 63
EMPTY = -1
_FIELD = np.dtype([(name, np.int64) for name in ("slot", "least", "word", "shift", "mask")])
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # of 2^64; multiplying by it spreads neighbours far apart


class StateSet(NamedTuple):
    """`words` has a row for each state. `fields` says where in a row the value of each slot is.

    `table` is a hash table of row numbers, with linear probing. Its length is a power of two.
    """

    fields: Any
    words: Any
    table: Any


def empty_set(variables: Sequence[tuple[int, Feature]]) -> StateSet:
    """A set with room for one state, for state variables that are given as their slots and their whole domains."""
    fields = np.zeros(len(variables), _FIELD)
    word = 0
    shift = 0
    for number, (slot, variable) in enumerate(variables):
        bits = (int(variable.most) - int(variable.least)).bit_length()
        if shift + bits > WORD_BITS:
            word += 1
            shift = 0
        fields[number] = slot, variable.least, word, shift, 2**bits - 1
        shift += bits
    return StateSet(fields, np.zeros((1, word + 1), np.int64), np.full(2, EMPTY, np.int32))


def with_larger_table(states: StateSet, count: int, room: int) -> StateSet:
    """The set of `count` states, with a hash table that stays at most half full until it has `room` states."""
    if 2 * room <= len(states.table):
        return states
    larger = states._replace(table=np.full(1 << (2 * room).bit_length(), EMPTY, np.int32))
    _fill_table(larger, count)
    return larger


@kernel
def _fill_table(states: StateSet, count: int) -> None:
    for row in range(count):
        _find_or_enter(states, row)


@inlined
def unpack(states: StateSet, state: int, slots: Any) -> None:
    """Write the values of a state's variables to their slots."""
    for field in states.fields:
        slots[field.slot] = field.least + (states.words[state, field.word] >> field.shift & field.mask)


@inlined
def number_of(states: StateSet, count: int, slots: Any) -> int:
    """The number of the state in these slots. If the set's `count` states lack it, it is added, and that is `count`."""
    for word in range(states.words.shape[1]):
        states.words[count, word] = 0
    for field in states.fields:
        states.words[count, field.word] |= (np.int64(slots[field.slot]) - field.least) << field.shift
    return _find_or_enter(states, count)


@inlined
def _find_or_enter(states: StateSet, row: int) -> int:
    """The row in the table that is equal to this one. If there is none, this one is entered."""
    words = states.words
    mixed = np.uint64(0)
    for word in range(words.shape[1]):
        mixed = (mixed ^ np.uint64(words[row, word])) * _GOLDEN_RATIO
        mixed ^= mixed >> np.uint64(32)
    last = np.uint64(len(states.table) - 1)
    place = (mixed * _GOLDEN_RATIO >> np.uint64(32)) & last
    while states.table[place] != EMPTY:
        other: int = states.table[place]
        is_equal = True
        for word in range(words.shape[1]):
            is_equal &= words[other, word] == words[row, word]
        if is_equal:
            return other
        place = (place + np.uint64(1)) & last
    states.table[place] = row
    return row
