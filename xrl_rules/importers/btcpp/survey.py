"""Walking an expanded tree to record how each of its nodes uses the blackboard."""

from xrl_rules.errors import errors_at
from xrl_rules.importers.btcpp import tags
from xrl_rules.importers.btcpp.models import NodeModels
from xrl_rules.importers.btcpp.script_uses import record_condition, record_statement, uses_implied_by
from xrl_rules.importers.btcpp.sites import Site
from xrl_rules.importers.btcpp.uses import Copy, Entry, InitialValue, KeyUse, PortType, UseTable
from xrl_rules.ir.controls import SHAPES, loops_within_a_tick
from xrl_rules.ir.values import spelled_number

_CHECK_USES = {
    "BlackboardCheckString": (KeyUse.TEXT,),
    "BlackboardCheckBool": (KeyUse.BOOL, KeyUse.CHECKED_AS_BOOL),
    "BlackboardCheckInt": (KeyUse.NUMBER, KeyUse.INT),
    "BlackboardCheckDouble": (KeyUse.NUMBER,),
}


def survey_keys(root: Site, models: NodeModels) -> UseTable:
    """Return a table of how the tree below `root` uses each blackboard key.

    A key that is only passed to tasks is left out, unless the model of some task declares it as an output.
    """
    table = UseTable(root.blackboard.version)
    for site in root.preorder():
        if site.ports:
            with errors_at(site.place):
                _record_declarations(table, site)
    for site in root.postorder():
        if site.control and not (site.ports or site.guards):  # most nodes of a large tree
            continue
        table.place = site.place
        with errors_at(site.place):
            _record_site(table, site, models)
    _record_initial_values(table)
    return table


def _record_declarations(table: UseTable, site: Site) -> None:
    """Record the entries that the library creates for a node's ports as it loads the tree."""
    if site.tag in tags.SUBTREES:
        inner = site.children[0].blackboard
        for port, text in inner.constants.items():
            key = inner.key(port)
            table.port_types.setdefault(key, PortType.UNTYPED)
            table.initial_values[key] = InitialValue(text, site.place)
        return
    for port in site.ports:
        if port.startswith("_"):
            continue
        if port_key := site.key(port):
            table.port_types.setdefault(port_key, _port_type(site, port))


def _port_type(site: Site, port: str) -> PortType:
    if site.tag in tags.SWITCHES:
        return PortType.TEXT
    if site.tag in tags.LEAVES or site.tag in tags.CHECKS:
        return PortType.UNTYPED
    if site.control and port in site.control.counts:
        return PortType.INT
    return PortType.FROM_TASK


def _record_site(table: UseTable, site: Site, models: NodeModels) -> None:
    if site.tag == "SetBlackboard" and site.ports.get("output_key"):
        _record_set_blackboard(table, site)
    elif site.tag == "UnsetBlackboard" and table.version == 4:
        table.record(site.blackboard.key(site.ports.get("key", "")), KeyUse.UNSET)
    elif site.tag in tags.SWITCHES:
        _record_switch(table, site)
    elif site.tag in tags.CHECKS and table.version == 3:
        _record_blackboard_check(table, site)
    elif site.tag in tags.SUBTREES:
        _record_constants_for_parent(table, site)
    elif site.tag not in tags.SCRIPT_LEAVES:
        _record_ports(table, site, models)
    for condition in site.conditions.values():
        record_condition(table, condition)
    for script in site.scripts.values():
        for statement in script:
            record_statement(table, statement)


def _record_set_blackboard(table: UseTable, site: Site) -> None:
    target_key = site.blackboard.key(site.ports["output_key"])
    value = site.ports.get("value", "")
    source_name = site.blackboard.pointer(value)
    if source_name is None:
        table.record(target_key, KeyUse.WRITTEN_AS_TEXT, KeyUse.SET_TO_CONSTANT, text=value)
        return
    target = table.record(target_key, KeyUse.COPIED_TO)
    source = table.record(site.blackboard.key(source_name), KeyUse.READ_IF_SET)
    table.record_flow(target, source, passes_type=True)
    table.copies.append(Copy(target, source, site.place))


def _record_switch(table: UseTable, site: Site) -> None:
    cases = [port for port in tags.case_ports(site.tag) if port in site.ports]
    keys, _ = site.keys_and_constants("variable", *cases)
    for key in keys:
        table.record(key, KeyUse.SWITCHED, KeyUse.READ_IF_SET)
    if "variable" not in site.ports:
        return
    for case in cases:
        if key_and_text := _record_port_comparison(table, site, "variable", case):
            entry, text = key_and_text
            entry.cases[text] = None


def _record_blackboard_check(table: UseTable, site: Site) -> None:
    keys, _ = site.keys_and_constants("value_A", "value_B")
    for key in keys:
        table.record(key, KeyUse.READ_IF_SET, *_CHECK_USES[site.tag])
    key_and_text = _record_port_comparison(table, site, "value_A", "value_B")
    if key_and_text and site.tag == "BlackboardCheckDouble":
        entry, text = key_and_text
        table.record(entry.name, *uses_implied_by(spelled_number(text) or 0.0))


def _record_port_comparison(table: UseTable, site: Site, first: str, second: str) -> tuple[Entry, str] | None:
    """Record that two ports are compared. If they hold a key and a constant, return the key's entry and that text."""
    match site.keys_and_constants(first, second):
        case [first_key, second_key], []:
            table.record_equality(first_key, second_key)
        case [key], [text]:
            return table.record(key, text=text), text
    return None


def _record_constants_for_parent(table: UseTable, subtree: Site) -> None:
    """Record the constants of a subtree's ports that land on an outer blackboard, where they overwrite a key."""
    inner = subtree.children[0].blackboard
    for port in inner.constants:
        if not inner.owns(port):
            table.record(inner.key(port), KeyUse.WRITTEN_AS_TEXT)


def _record_ports(table: UseTable, site: Site, models: NodeModels) -> None:
    """Record the keys that a control node reads its counts from, and those that a node's model says it writes."""
    control = site.control
    for port in site.ports:
        key = site.key(port)
        if key is not None and control and port in control.counts:
            table.record(key, KeyUse.NUMBER, KeyUse.INT)
            if loops_within_a_tick(control.kind, {**SHAPES[control.kind].settings, **control.fixed}):
                table.record(key, KeyUse.LOOP_COUNT)
    for port, default in models.outputs(site.tag).items():
        if key := site.blackboard.port_key(port, site.ports.get(port, default)):
            table.record(key, KeyUse.OUTPUT)


def _record_initial_values(table: UseTable) -> None:
    """Record the constants of subtrees' ports as writes, for those keys that the tree itself goes on to use."""
    for key, (text, place) in table.initial_values.items():
        if key not in table.entries or set(table.entries[key].uses) == {KeyUse.OUTPUT}:
            continue
        table.place = place
        number = spelled_number(text) if table.version == 4 else None  # version 3 stores every constant as text
        if number is None:
            table.record(key, KeyUse.WRITTEN_AS_TEXT, text=text)
            continue
        table.record(key, KeyUse.ASSIGNED, *uses_implied_by(number))
        if text.removeprefix("-").isdecimal():
            table.record(key, KeyUse.INT)
        else:
            table.record(key, KeyUse.CREATED_AS_REAL, KeyUse.BEYOND_BOOL)
