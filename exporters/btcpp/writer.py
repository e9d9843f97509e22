"""Putting together the XML document of the "btcpp" export."""

import re
from xml.etree.ElementTree import Comment, Element, SubElement, indent, tostring

from xrl_rules.errors import UnsupportedError
from xrl_rules.exporters.btcpp.elements import ElementWriter
from xrl_rules.exporters.btcpp.set_blackboard import may_spell
from xrl_rules.exporters.fingerprint import stamp
from xrl_rules.importers.btcpp.models import usual_version_attributes
from xrl_rules.ir.policy import Policy
from xrl_rules.language.spelling import quote_text
from xrl_rules.lowering.stateful import lower_stateful

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def export(policy: Policy) -> str:
    """Return the policy as BehaviorTree.CPP XML, in the dialect that it was imported from or else for version 4.

    Raises UnsupportedError if the library has no nodes or scripts that behave exactly as the policy does.
    """
    if policy.lets:
        lower_stateful(policy)  # this refuses a policy that is too large with its lets written out
    writer = ElementWriter(policy)
    main_name = policy.name or "Main"
    main_tree = writer.main_tree()
    _require_initial_values(policy, writer.constants)
    if main_name in writer.subtrees:
        raise UnsupportedError(f"the policy and a subtree are both called '{main_name}'")

    version_attributes = writer.models.version_attributes
    if version_attributes is None:
        version_attributes = usual_version_attributes(writer.version)
    root = Element("root", version_attributes, main_tree_to_execute=main_name)
    root.append(Comment(f" {stamp(policy)} "))
    for feature, key in writer.keys.renamed.items():
        root.append(Comment(_without_double_hyphens(f" the key {key} is the feature {quote_text(feature)} ")))
    for name, tree in {main_name: main_tree, **writer.subtrees}.items():
        SubElement(root, "BehaviorTree", ID=name).append(tree)
    if writer.models.entries:
        SubElement(root, "TreeNodesModel").extend(writer.models.entries)

    indent(root)
    text = tostring(root, encoding="unicode")
    if stray := _NOT_XML.search(text):
        raise UnsupportedError(f"XML cannot hold the character {stray[0]!r}, which is in a name")
    return text + "\n"


def _require_initial_values(policy: Policy, constants: dict[str, str]) -> None:
    """Refuse a key whose initial value the XML would lose. Only a constant in a subtree's port can give one."""
    for feature in policy.features:
        if feature.initial is None:
            continue
        text = constants.get(feature.name)
        if text is None or not may_spell(text, feature, feature.initial):
            advice = "drop that, and set the key before the first tick"
            raise UnsupportedError(f"the XML would not give '{feature.name}' its first value; {advice}")


def _without_double_hyphens(text: str) -> str:
    """Put a space between adjacent hyphens, which an XML comment may not hold."""
    return re.sub(r"-(?=-)", "- ", text)
