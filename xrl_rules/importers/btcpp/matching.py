"""The conditions of Switch and version 3's BlackboardCheck, which compare two ports. An unset key matches nothing."""

from xrl_rules.errors import UnsupportedError
from xrl_rules.importers.btcpp.arithmetic import Terms
from xrl_rules.importers.btcpp.equality import as_switch_reads, key_equals, sums_equal
from xrl_rules.importers.btcpp.keys import Keys, format_key_value, parse_port_value
from xrl_rules.importers.btcpp.sites import Site
from xrl_rules.ir.conditions import FALSE, Compare, Condition, Constant, Linear, Ref, any_of, feature_term
from xrl_rules.ir.features import FeatureType
from xrl_rules.ir.values import NUMERAL, TOLERANCE
from xrl_rules.language.spelling import number_text

_CHECKED_TYPES = {
    "BlackboardCheckBool": FeatureType.BOOL,
    "BlackboardCheckInt": FeatureType.INT,
    "BlackboardCheckDouble": FeatureType.FLOAT64,
}


def case_condition(keys: Keys, switch: Site, case: str) -> Condition:
    """Return the condition under which the `variable` of a Switch matches one of its ports, such as `case_1`.

    Version 3 compares texts. Version 4 also takes two texts that spell the same number to be equal, and there a
    comparison of two keys raises `UnsupportedError`.
    """
    if case not in switch.ports:
        return FALSE
    match switch.keys_and_constants("variable", case):
        case [], [first, second]:
            return Constant(_texts_match(keys, first, second))
        case [first, second], [] if keys.version == 3:
            return Linear(feature_term(first), "==", feature_term(second))
        case [key], [text] if keys.features[key].members:
            return _text_key_matches(keys, key, text)
        case [key], [text]:
            return _numeric_key_matches(keys, key, text)
    raise UnsupportedError(f"{case}: comparing two keys is not supported here; use a ScriptCondition")


def blackboard_check_condition(keys: Keys, check: Site) -> Condition:
    """Return the condition under which a BlackboardCheck finds its ports `value_A` and `value_B` equal."""
    if "value_A" not in check.ports or "value_B" not in check.ports:
        return FALSE
    names, texts = check.keys_and_constants("value_A", "value_B")
    if check.tag == "BlackboardCheckString":
        if len(names) == 2:
            return Linear(feature_term(names[0]), "==", feature_term(names[1]))
        return _text_key_matches(keys, names[0], texts[0]) if names else Constant(texts[0] == texts[1])
    if "" in texts:  # Groot writes this for a port that is not filled in
        return FALSE
    sides: list[Terms] = [[(1.0, Ref(name))] for name in names]
    for text in texts:
        number = parse_port_value(_CHECKED_TYPES[check.tag], text)
        if number is None:
            raise UnsupportedError(f"'{text}' is not a value of the type that it compares")
        sides.append([(number, None)])
    left, right = sides
    return sums_equal(left, right, keys.features)


def _texts_match(keys: Keys, first: str, second: str) -> bool:
    left = keys.number_of(first)
    right = keys.number_of(second)
    if keys.version == 3 or left is None or right is None:
        return first == second
    return abs(left - right) <= TOLERANCE


def _text_key_matches(keys: Keys, key: str, text: str) -> Condition:
    """Return the condition that a text key holds this text or, in version 4, any other text for the same number."""
    matching = [text]  # it comes first, so that an export can spell the case as it was written
    number = keys.number_of(text)
    if keys.version == 4 and number is not None:
        numeric_members = keys.numeric_members(key).items()
        matching += [member for member, value in numeric_members if member != text and abs(value - number) <= TOLERANCE]
        matching.append(NUMERAL.format(number_text(number)))
    members = keys.features[key].members
    return any_of(Compare(Ref(key), "==", float(members.index(member))) for member in matching)


def _numeric_key_matches(keys: Keys, key: str, text: str) -> Condition:
    """Return the condition that a Switch matches a key that holds a number or a bool with the text of a case."""
    feature = keys.features[key]
    number = keys.number_of(text)
    if not keys.is_switched_as_text(key):
        return FALSE if number is None else key_equals(feature, number, as_switch_reads)
    is_bool = feature.kind is FeatureType.BOOL
    value = parse_port_value(FeatureType.BOOL, text) if is_bool else number
    if value is None or feature.floor(value) != value:
        return FALSE
    compares_letters = keys.version == 3 or is_bool
    if compares_letters and text != format_key_value(feature, value):
        return FALSE
    return Compare(Ref(key), "==", value + 0.0) if keys.version == 3 else key_equals(feature, value)
