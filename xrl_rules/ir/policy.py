"""A whole policy: declarations, a tree, and the spec that it carries."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from xrl_rules.errors import InputError, require_type
from xrl_rules.ir.conditions import NO_ACTION, Condition, Each, Let, Sum
from xrl_rules.ir.display import Displayed
from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import Node

Label = bool | int | float | str | bytes
"""What a user calls an action."""

MAX_NODES = 1_000_000
MAX_NESTING = 100
MAX_LET_PARTS = 100_000  # that the lets of one term bring into it
MAX_WEIGHT = 1_000_000_000
MAX_WITHIN = 1_000_000_000
MAX_COUNT = 10**15
MAX_COUNT_WEIGHT = 1_000_000  # so that no run that can be shown reaches `MAX_COUNT`


def label_key(label: Label) -> tuple[type, Label]:
    """A dictionary key for a label, under which `1`, `1.0` and `True` stay three different labels."""
    return type(label), label


def require_distinct_labels(labels: Sequence[Label], count: int) -> tuple[Label, ...]:
    """The labels that a user gave for `count` actions. Raises `InputError` unless there are so many different ones."""
    if not len(labels) == len(set(map(label_key, labels))) == count:
        raise InputError(f"there are {count} actions, and they need {count} different names, not {list(labels)}")
    return tuple(labels)


def indexed_name(name: str, label: Label) -> str:
    """The name of the indexed feature for one action, such as `blocked[north]`."""
    index = str(label).lower() if isinstance(label, bool) else str(label)
    return f"{name}[{index}]"


@dataclass(frozen=True, slots=True)
class Group:
    """A named list of actions, by their positions in `Policy.actions`."""

    name: str
    actions: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Define:
    """A named condition. With `each`, it has an action as a parameter, as in `define free[d in moves] = ...`."""

    name: str
    test: Condition
    each: Each | None = None


@dataclass(frozen=True, slots=True)
class Forbid:
    """Keeps every leaf from emitting an action, or each action of a group, in the ticks where the condition holds."""

    action: int | Each
    test: Condition


@dataclass(frozen=True, slots=True)
class ChanceBound:
    """What a `chance(...)` is compared with, as in `>= 0.8`. The `limit` is exactly the number that was written."""

    operator: Literal["<", "<=", ">", ">="]
    limit: Fraction

    @property
    def is_upper(self) -> bool:
        """Whether the chance is claimed to be small, so that the greatest is the worst."""
        return self.operator in ("<", "<=")


@dataclass(frozen=True, slots=True)
class Property:
    """A claim to prove about when the condition `test` holds.

    Attributes:
        name: What the user calls it.
        mode: The keyword that it starts with.
        test: The condition, which in a `whenever` stands after `then`.
        forall: The variables that are bound in front of an `always` or a `never`.
        measure: The term after `decreases`, which helps the solver to prove an `eventually`.
        trigger: The condition between `whenever` and `then`.
        within: The most ticks that may pass before the condition holds.
        chance: If it is given, the claim is about how likely the rest is to hold.
    """

    name: str | None
    mode: Literal["always", "never", "eventually", "eventually always", "whenever"]
    test: Condition
    forall: tuple[Each, ...] = ()
    measure: Sum | None = None
    trigger: Condition | None = None
    within: int | None = None
    chance: ChanceBound | None = None

    @property
    def is_invariant(self) -> bool:
        """Whether this is a plain `always` or `never`, which claims something of every tick of every run."""
        return self.mode in ("always", "never") and self.chance is None

    @property
    def is_safety(self) -> bool:
        """Whether each run that breaks this does so in some tick: it is an invariant, or has a `within`."""
        return self.is_invariant or (self.within is not None and self.chance is None)

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """Every condition that is written in the property."""
        return (self.test,) if self.trigger is None else (self.trigger, self.test)


@dataclass(frozen=True, slots=True)
class Spec:
    """The properties to prove about a policy, and the assumptions that every tick is taken to meet."""

    assumptions: tuple[Condition, ...] = ()
    properties: tuple[Property, ...] = ()

    @property
    def conditions(self) -> list[Condition]:
        """Every condition that is written in the spec."""
        return [*self.assumptions, *(test for claim in self.properties for test in claim.conditions)]

    def extended(self, other: "Spec") -> "Spec":
        """This spec, followed by those assumptions and properties of the other that it lacks.

        Raises `InputError` if the two specs have different properties of the same name.
        """
        assumptions = [assumption for assumption in other.assumptions if assumption not in self.assumptions]
        properties = [claim for claim in other.properties if claim not in self.properties]
        names = {claim.name for claim in self.properties} - {None}
        clashes = [claim.name for claim in properties if claim.name in names]
        if clashes:
            raise InputError(
                f"the policy already has a different property called '{clashes[0]}'; "
                "give the new one another name, or change the old one in the policy's file"
            )
        return Spec((*self.assumptions, *assumptions), (*self.properties, *properties))


@dataclass(frozen=True, slots=True)
class Remarks:
    """The comments and unused subtrees of a policy's file. They mean nothing, and are kept to be written again."""

    commented_text: str = ""  # the whole text, if a person wrote any comment in it
    unused_subtrees: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, repr=False)
class Policy(Displayed):
    """An immutable policy: its features and actions, the tree that picks an action, and the spec that it carries.

    Get one from `xrl.load`, `xrl.parse` or `xrl.from_sklearn`, and run it with `xrl.Runner`. Everywhere in a policy, an
    action is given by its position in `actions`; so is `default`, the action of a tick in which no leaf emits one.
    A define uses only the defines before it, and a let only the lets before it. A tree from XML keeps the `dialect`
    that it was read in, and the file's declarations of nodes as `models`. Comments and the notes on leaves do not count
    when policies are compared.

    >>> import xrl_rules as xrl
    >>> policy = xrl.parse("if speed > 2 { brake } else { cruise }")
    >>> policy
    <Policy: 1 features, 2 actions>
    >>> policy.actions, policy.features[0].name
    (('brake', 'cruise'), 'speed')
    >>> policy == xrl.parse("IF speed > 2 THEN brake. ELSE cruise.")
    True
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
    lets: tuple[Let, ...] = ()
    _label_types: tuple[type, ...] = field(init=False)  # makes equality tell `1` from `True`

    def __post_init__(self) -> None:
        object.__setattr__(self, "_label_types", tuple(map(type, self.actions)))

    def __repr__(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        return f"<Policy{name}: {len(self.features)} features, {len(self.actions)} actions>"

    def label(self, action: int) -> Label | None:
        """The label of the action at a position, or None for `NO_ACTION`."""
        return None if action == NO_ACTION else self.actions[action]

    def members(self, actions: int | Each) -> tuple[int, ...]:
        """The positions of the actions that a variable such as `d in moves` ranges over, or just the one given."""
        if isinstance(actions, int):
            return (actions,)
        return next(group.actions for group in self.groups if group.name == actions.group)


def require_policy(*values: object) -> None:
    """Raise `TypeError` unless every value is a `Policy`."""
    for value in values:
        require_type(value, Policy, "a policy (xrl.load, xrl.parse and xrl.from_sklearn make one)")
