"""A whole policy: declarations, a tree, and the spec that it carries."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from xrl_rules.errors import InputError, require_type
from xrl_rules.ir.conditions import NO_ACTION, Condition, Each, Sum
from xrl_rules.ir.display import Displayed
from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import Node

Label = bool | int | float | str | bytes

MAX_NODES = 1_000_000
MAX_NESTING = 100
MAX_WEIGHT = 1_000_000_000


def typed(label: Label) -> tuple[type, Label]:
    """A key under which `1`, `1.0` and `True` stay three labels."""
    return type(label), label


def distinct(labels: Sequence[Label], count: int) -> tuple[Label, ...]:
    """A user's names for so many actions."""
    if not len(labels) == len(set(map(typed, labels))) == count:
        raise InputError(f"there are {count} actions, and they need {count} different names, not {list(labels)}")
    return tuple(labels)


def indexed(name: str, label: Label) -> str:
    """The name of the feature `name[label]`."""
    return f"{name}[{str(label).lower() if isinstance(label, bool) else label!s}]"


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    actions: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Define:
    name: str
    test: Condition
    each: Each | None = None


@dataclass(frozen=True, slots=True)
class Forbid:
    action: int | Each
    test: Condition


@dataclass(frozen=True, slots=True)
class Property:
    name: str | None
    mode: Literal["always", "never", "eventually"]
    test: Condition
    forall: tuple[Each, ...] = ()
    measure: Sum | None = None


@dataclass(frozen=True, slots=True)
class Spec:
    assumptions: tuple[Condition, ...] = ()
    properties: tuple[Property, ...] = ()

    def extended(self, other: "Spec") -> "Spec":
        """This spec, followed by those assumptions and properties of the other that it lacks."""
        assumptions = [test for test in other.assumptions if test not in self.assumptions]
        properties = [claim for claim in other.properties if claim not in self.properties]
        names = {claim.name for claim in self.properties} - {None}
        for claim in properties:
            if claim.name in names:
                raise InputError(
                    f"the policy already has a different property called '{claim.name}'; "
                    "give the new one another name, or change the old one in the policy's file"
                )
        return Spec((*self.assumptions, *assumptions), (*self.properties, *properties))


@dataclass(frozen=True, slots=True)
class Remarks:
    """What a policy's file held that means nothing to a tick or a proof. It is kept to be written again."""

    commented_text: str = ""  # the whole text, if a person wrote any comment in it
    unused_subtrees: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, repr=False)
class Policy(Displayed):
    """A `define` refers only to those before it. `default` is a position in `actions`.

    A tree from XML keeps the `dialect` that it was read in, and the file's declarations of nodes as `models`.
    """

    features: tuple[Feature, ...]
    actions: tuple[Label, ...]
    root: Node
    name: str | None = None
    groups: tuple[Group, ...] = ()
    defines: tuple[Define, ...] = ()
    forbids: tuple[Forbid, ...] = ()
    default: int | None = None
    spec: Spec = Spec()
    variables: tuple[Feature, ...] = ()
    dialect: str | None = None
    models: tuple[str, ...] = ()
    remarks: Remarks = field(default=Remarks(), compare=False)
    _label_types: tuple[type, ...] = field(init=False)  # makes equality tell `1` from `True`

    def __post_init__(self) -> None:
        object.__setattr__(self, "_label_types", tuple(map(type, self.actions)))

    def __repr__(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        return f"<Policy{name}: {len(self.features)} features, {len(self.actions)} actions>"

    def label(self, action: int) -> Label | None:
        return None if action == NO_ACTION else self.actions[action]

    def members(self, actions: int | Each) -> tuple[int, ...]:
        """The one action, or the actions that a variable ranges over."""
        if isinstance(actions, int):
            return (actions,)
        return next(group.actions for group in self.groups if group.name == actions.group)


def require_policy(*values: object) -> None:
    for value in values:
        require_type(value, Policy, "a policy (xrl.load, xrl.parse and xrl.from_sklearn make one)")
