"""Converting an XML element without children: a built-in leaf keeps its meaning, and any other becomes a task."""

from xrl_rules.errors import UnsupportedError, XrlError
from xrl_rules.importers.btcpp import tags
from xrl_rules.importers.btcpp.keys import Keys, format_key_value
from xrl_rules.importers.btcpp.scripts import ScriptCompiler
from xrl_rules.importers.btcpp.sites import Site
from xrl_rules.ir.conditions import TRUE, Constant, IsMissing, Ref, feature_term
from xrl_rules.ir.controls import control
from xrl_rules.ir.nodes import AssignedValue, Assignment, Check, Either, Node, Set, Task


def read_leaf(site: Site, keys: Keys, compiler: ScriptCompiler) -> Node:
    """Convert a site that has no children to a node. Raises `XrlError` if a built-in tag is used wrongly."""
    node: Node
    if site.tag == "SetBlackboard":
        return _read_set_blackboard(site, keys)
    if site.tag in ("AlwaysSuccess", "AlwaysFailure"):
        remarks = site.check_ports()
        node = Check(Constant(site.tag == "AlwaysSuccess"))
    elif site.tag == "ScriptCondition":
        remarks = site.check_ports("code")
        node = Check(compiler.compile_condition(site.conditions["code"]))
    elif site.tag == "Script":
        remarks = site.check_ports("code")
        script = compiler.compile_script(site.scripts["code"])
        node = Set(script) if script else Check(TRUE)
    elif site.tag == "UnsetBlackboard" and keys.version == 4:
        remarks = site.check_ports("key")
        if not site.blackboard.owns(site.ports["key"]):
            raise UnsupportedError(f"the library does not unset '{site.ports['key']}': it is on another blackboard")
        node = Set((Assignment(_named_key(site, "key"), None),))
    elif site.tag in tags.BUILT_IN and site.tag not in tags.LEAVES:
        raise XrlError("it needs children")
    else:
        return Task(site.tag, site.name, tuple(site.ports.items()))
    if site.name or remarks:  # only a control node can carry them
        return control("pass", [node], name=site.name, ports=remarks)
    return node


def _read_set_blackboard(site: Site, keys: Keys) -> Node:
    """Convert a SetBlackboard. Its node keeps the tag, because it stores a text where a script would store a number."""
    kept_ports = site.check_ports("output_key", "value")
    origin = {"type": site.tag}
    if not site.ports["output_key"]:  # Groot writes this for a node that is not filled in
        return control("pass", [], origin, name=site.name, ports=tuple(site.ports.items()))
    target = _named_key(site, "output_key")
    text = site.ports["value"]
    source_name = site.blackboard.pointer(text)
    value: AssignedValue
    if source_name == "=":
        raise UnsupportedError(f'the library does not follow value="{text}" here; name the key')
    if source_name:
        source = site.blackboard.key(source_name)
        # If the source is unset, version 4 fails, and version 3 unsets the target.
        value = (
            feature_term(source) if keys.version == 4 else Either(IsMissing(Ref(source)), None, feature_term(source))
        )
    else:
        value = keys.value_of(target, text)
        if text != format_key_value(keys.features[target], value):
            # An export would spell the value in another way.
            kept_ports += (("value", text),)
    return control("pass", [Set((Assignment(target, value),))], origin, name=site.name, ports=kept_ports)


def _named_key(site: Site, port: str) -> str:
    """Return the key that a port names without braces, as `output_key` does."""
    text = site.ports[port]
    if not text:
        raise XrlError(f"{port} needs the name of a key")
    if site.key(port):
        cause = f'to the library, {port}="{text}" means the key whose name is stored there; drop the braces'
        raise UnsupportedError(cause)
    return site.blackboard.key(text)
