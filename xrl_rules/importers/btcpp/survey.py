"""How a tree uses each key of its blackboard. The library does not declare types, so these uses are all there is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from xrl_rules.errors import located
from xrl_rules.importers.btcpp import tags
from xrl_rules.importers.btcpp.models import Models
from xrl_rules.importers.btcpp.sites import Site
from xrl_rules.importers.btcpp.syntax import (
    ARITHMETIC,
    EQUALITIES,
    LOGIC,
    Expression,
    Key,
    Operation,
    Statement,
    outcomes,
    sign_of,
)
from xrl_rules.ir.controls import SHAPES, loops_within_a_tick
from xrl_rules.ir.values import spelled_number


class Use(Enum):
    TEXT = auto()  # it is compared with a text, or a script gives it one
    TRUTH = auto()  # the same with true or false, or it is a condition
    NUMBER = auto()  # the same with a number, or it is in arithmetic
    INT = auto()  # it is made as an int, or is read as one
    REAL = auto()  # it is compared with a fraction, or is given one
    MADE_REAL = auto()  # it may be made as a real, even if that is whole
    BEYOND_BOOL = auto()  # a script gives it something other than 0, 1 or a test
    OPERAND = auto()  # a script needs it to be a number, and would not convert a text
    COMPARED = auto()  # it is tested for equality with another key
    SWITCHED = auto()
    CHECKED_AS_BOOL = auto()
    PROBED = auto()  # a node reads it that does not throw if it is unset
    ROUNDS = auto()  # it is the count of a loop within one tick
    CREATED = auto()  # by `:=`
    UPDATED = auto()  # by `=`
    ASSIGNED = auto()  # a value that need not be text is written: by a script, or as a subtree's numeric constant
    SPELLED = auto()  # a text is written: by SetBlackboard, or as a subtree's constant
    SET = auto()  # SetBlackboard writes a text
    COPIED_TO = auto()  # by SetBlackboard
    UNSET = auto()
    OUTPUT = auto()  # of a task, by the file's own model


WRITES = (Use.ASSIGNED, Use.SPELLED, Use.COPIED_TO, Use.UNSET)


class Declared(Enum):
    """The type that an entry gets from the first port which names it, when the tree is loaded."""

    TEXT = auto()
    INT = auto()
    BY_A_TASK = auto()
    UNTYPED = auto()


@dataclass(slots=True, eq=False)
class Entry:
    """One key. `uses` has the place of the first use of each kind.

    `group` has the keys that are tied to it by copies and tests for equality, itself among them. `texts` are all that
    it is given or compared with, and `cases` those of a Switch. `sources` flow into it, and `twins` get the very same
    type as it.
    """

    name: str
    declared: Declared | None = None
    uses: dict[Use, str] = field(default_factory=dict)
    texts: dict[str, None] = field(default_factory=dict)
    cases: dict[str, None] = field(default_factory=dict)
    group: list["Entry"] = field(default_factory=list)
    sources: list["Entry"] = field(default_factory=list)
    twins: list["Entry"] = field(default_factory=list)

    def has(self, *uses: Use) -> bool:
        return any(use in self.uses for use in uses)


class Survey:
    """`entries` has the keys in the order of their first use. One that only tasks read and write is left out."""

    def __init__(self, root: Site, models: Models, constants: Mapping[str, float]) -> None:
        self.models, self.constants, self.version = models, constants, root.blackboard.version
        self.entries: dict[str, Entry] = {}
        self.copies: list[tuple[Entry, Entry, str]] = []  # by SetBlackboard: the target, the source and the place
        self.place = ""
        self.declared: dict[str, Declared] = {}
        self.initials: dict[str, tuple[str, str]] = {}  # the constants of subtrees: the text and the place
        for site in root.top_down():
            if not site.ports:
                continue
            with located(site.place):
                for key, declared in _declarations(site):
                    self.declared.setdefault(key, declared)
            self.initials |= {key: (text, site.place) for key, text in _constants(site)}
        for site in root.bottom_up():
            if site.control and not (site.ports or site.guards):  # most nodes of a large tree
                continue
            self.place = site.place
            with located(site.place):
                self._visit(site)
        self._note_constants()

    def entry(self, key: str) -> Entry:
        if key not in self.entries:
            entry = self.entries[key] = Entry(key, self.declared.get(key))
            entry.group.append(entry)
        return self.entries[key]

    def note(self, key: str, *uses: Use, text: str | None = None) -> Entry:
        entry = self.entry(key)
        for use in uses:
            entry.uses.setdefault(use, self.place)
        if text is not None:
            entry.texts[text] = None
        return entry

    def _visit(self, site: Site) -> None:
        if site.tag == "SetBlackboard" and site.ports.get("output_key"):
            self._set(site)
        elif (self.version, site.tag) == (4, "UnsetBlackboard"):
            self.note(site.blackboard.key(site.ports.get("key", "")), Use.UNSET)
        elif site.tag in tags.SWITCHES:
            self._switch(site)
        elif site.tag in tags.CHECKS and self.version == 3:
            self._check(site)
        elif site.tag in tags.SUBTREES:
            inner = site.children[0].blackboard
            for port in (port for port in inner.constants if not inner.owns(port)):
                self.note(inner.key(port), Use.SPELLED)
        elif site.tag not in tags.SCRIPT_LEAVES:
            self._ports(site)
        for condition in site.conditions.values():
            self._operand(condition, Use.TRUTH, Use.OPERAND)
        for script in site.scripts.values():
            for statement in script:
                self._statement(statement)

    def _note_constants(self) -> None:
        """Only version 4 stores a constant that spells a number as one."""
        for key, (text, place) in self.initials.items():
            self.place = place
            if key not in self.entries or set(self.entries[key].uses) == {Use.OUTPUT}:
                continue
            if self.version == 3 or (number := spelled_number(text)) is None:
                self.note(key, Use.SPELLED, text=text)
            else:
                self.note(key, Use.ASSIGNED, *_uses_of(number))
                if text.removeprefix("-").isdecimal():
                    self.note(key, Use.INT)
                else:
                    self.note(key, Use.MADE_REAL, Use.BEYOND_BOOL)

    def _ports(self, site: Site) -> None:
        """Those of a task, or of a control node."""
        control = site.control
        counts = {} if control is None else control.counts
        for port in site.ports:
            if (key := site.key(port)) is None:
                continue
            if control and port in counts:
                self.note(key, Use.NUMBER, Use.INT)
                if loops_within_a_tick(control.kind, {**SHAPES[control.kind].settings, **control.fixed}):
                    self.note(key, Use.ROUNDS)
        for port, default in self.models.outputs(site.tag).items():
            if key := site.blackboard.port_key(port, site.ports.get(port, default)):
                self.note(key, Use.OUTPUT)

    def _set(self, site: Site) -> None:
        target, value = site.blackboard.key(site.ports.get("output_key", "")), site.ports.get("value", "")
        if (name := site.blackboard.pointer(value)) is None:
            self.note(target, Use.SPELLED, Use.SET, text=value)
            return
        entry = self.note(target, Use.COPIED_TO)
        source = self.note(site.blackboard.key(name), Use.PROBED)
        self._flow(entry, source, same_type=True)
        self.copies.append((entry, source, site.place))

    def _switch(self, site: Site) -> None:
        cases = [port for port in tags.case_ports(site.tag) if port in site.ports]
        for port in ("variable", *cases):
            if key := site.key(port):
                self.note(key, Use.SWITCHED, Use.PROBED)
        for case in cases if "variable" in site.ports else ():
            for entry, text in self._pair(site, "variable", case):
                entry.cases[text] = None

    def _check(self, site: Site) -> None:
        uses = _CHECK_USES[site.tag]
        for port in ("value_A", "value_B"):
            if key := site.key(port):
                self.note(key, Use.PROBED, *uses)
        for entry, text in self._pair(site, "value_A", "value_B"):
            if site.tag == "BlackboardCheckDouble":
                self.note(entry.name, *_uses_of(spelled_number(text) or 0.0))

    def _pair(self, site: Site, first: str, second: str) -> list[tuple[Entry, str]]:
        """Note two ports that are compared. If just one has a key, give that, and the text of the other."""
        keys = [key for port in (first, second) if (key := site.key(port))]
        texts = [site.ports[port] for port in (first, second) if port in site.ports and not site.key(port)]
        if len(keys) == 2:
            self._equate(Key(keys[0]), Key(keys[1]))
        return [(self.note(key, text=text), text) for key in keys for text in texts]

    def _statement(self, statement: Statement) -> None:
        self._operand(statement.value)
        target = self.note(statement.target, Use.ASSIGNED)
        if statement.sign in (":=", "="):
            self.note(target.name, Use.CREATED if statement.sign == ":=" else Use.UPDATED)
        creates = statement.sign == ":=" or target.declared is not None  # an empty entry takes the value's type
        for value in outcomes(statement.value):
            if value not in (0, 1) and sign_of(value) in ("", *ARITHMETIC):
                self.note(target.name, Use.BEYOND_BOOL)
            if isinstance(value, Key):
                self._flow(target, self.note(value.name, Use.OPERAND), same_type=creates)
                continue
            self._meet(target.name, value)
            terms = _terms(value)
            if creates and type(value) is int:
                self.note(target.name, Use.INT)
            elif creates and target.name not in terms:
                self.note(target.name, Use.MADE_REAL)
            target.sources += map(self.entry, terms)

    def _operand(self, expression: Expression, *uses: Use) -> None:
        """Note the uses within an expression. If it comes to a key, that has these uses."""
        if isinstance(expression, Key):
            self.note(expression.name, *uses)
        if not isinstance(expression, Operation):
            return
        sign, operands = expression.sign, expression.operands
        if sign == "?":
            self._operand(operands[0], Use.TRUTH, Use.OPERAND)
            operands = operands[1:]
        elif sign in LOGIC or sign in ARITHMETIC:
            uses = (Use.TRUTH if sign in LOGIC else Use.NUMBER, Use.OPERAND)
        else:
            uses = () if sign in EQUALITIES else (Use.NUMBER,)
            for left in outcomes(operands[0]):
                for right in outcomes(operands[1]):
                    self._compare(left, sign, right)
        for operand in operands:
            self._operand(operand, *uses)

    def _compare(self, left: Expression, sign: str, right: Expression) -> None:
        if isinstance(left, Key) and isinstance(right, Key):
            for key in (left, right):
                self.note(key.name, Use.OPERAND)  # two texts would be compared by their letters
            if sign in EQUALITIES:
                self._equate(left, right)
        elif isinstance(left, Key):
            self._meet(left.name, right)
        elif isinstance(right, Key):
            self._meet(right.name, left)

    def _meet(self, key: str, other: Expression) -> None:
        """Note that a key is given, or compared with, something that is not a key."""
        self.note(key, *_uses_of(other), text=other if isinstance(other, str) else None)

    def _equate(self, left: Key, right: Key) -> None:
        _join(self.note(left.name, Use.COMPARED), self.note(right.name, Use.COMPARED))

    def _flow(self, target: Entry, source: Entry, same_type: bool) -> None:
        _join(target, source)
        target.sources.append(source)
        if same_type:
            source.twins.append(target)


_CHECK_USES = {
    "BlackboardCheckString": (Use.TEXT,),
    "BlackboardCheckBool": (Use.TRUTH, Use.CHECKED_AS_BOOL),
    "BlackboardCheckInt": (Use.NUMBER, Use.INT),
    "BlackboardCheckDouble": (Use.NUMBER,),
}


def _constants(site: Site) -> list[tuple[str, str]]:
    """The keys that a subtree's constant ports fill, with their texts."""
    if site.tag not in tags.SUBTREES:
        return []
    inner = site.children[0].blackboard
    return [(inner.key(port), text) for port, text in inner.constants.items()]


def _declarations(site: Site) -> list[tuple[str, Declared]]:
    """The entries that exist once this node is made."""
    if site.tag in tags.SUBTREES:
        return [(key, Declared.UNTYPED) for key, _ in _constants(site)]
    if site.tag in tags.SWITCHES:
        declared = dict.fromkeys(site.ports, Declared.TEXT)
    elif site.tag in (*tags.LEAVES, *tags.CHECKS):
        declared = dict.fromkeys(site.ports, Declared.UNTYPED)
    else:
        counts = site.control.counts if site.control else []
        declared = {port: Declared.INT if port in counts else Declared.BY_A_TASK for port in site.ports}
    return [(key, declared[port]) for port in declared if port[0] != "_" and (key := site.key(port))]


def _uses_of(value: Expression) -> tuple[Use, ...]:
    """What it says of a key to be given this value, or to be compared with it."""
    if isinstance(value, str):
        return (Use.TEXT,)
    if isinstance(value, bool) or sign_of(value) not in ("", *ARITHMETIC):
        return (Use.TRUTH,)
    return (Use.NUMBER, Use.REAL) if isinstance(value, float) and not value.is_integer() else (Use.NUMBER,)


def _terms(value: Expression) -> list[str]:
    """The keys that a number is computed from."""
    if isinstance(value, Operation) and value.sign in ARITHMETIC:
        return [key for operand in value.operands for outcome in outcomes(operand) for key in _terms(outcome)]
    return [value.name] if isinstance(value, Key) else []


def _join(first: Entry, second: Entry) -> None:
    if first.group is not second.group:
        smaller, larger = sorted((first.group, second.group), key=len)
        for entry in smaller:
            entry.group = larger
        larger += smaller
