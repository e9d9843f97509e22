"""The tests of Switch and of version 3's BlackboardCheck, which compare two ports. An unset key matches nothing."""

from xrl_rules.errors import UnsupportedError
from xrl_rules.importers.btcpp.equality import as_switch_reads, equals
from xrl_rules.importers.btcpp.keys import Keys, as_port_reads, spelling
from xrl_rules.importers.btcpp.scripts import Scripts
from xrl_rules.importers.btcpp.sites import Site
from xrl_rules.ir.comparisons import Part
from xrl_rules.ir.conditions import FALSE, Compare, Condition, Constant, Linear, Ref, alone, any_of
from xrl_rules.ir.features import FeatureType
from xrl_rules.ir.values import NUMERAL, TOLERANCE
from xrl_rules.language.spelling import number_text


def case_test(keys: Keys, site: Site, case: str) -> Condition:
    """Version 3 compares texts. Version 4 also takes two texts that spell the same number to be equal."""
    if case not in site.ports:
        return FALSE
    match _operands(site, "variable", case):
        case [], [first, second]:
            return Constant(_same_case(keys, first, second))
        case [first, second], [] if keys.version == 3:
            return Linear(alone(first), "==", alone(second))
        case [key], [text]:
            return _text_case(keys, key, text) if keys.features[key].members else _number_case(keys, key, text)
    raise UnsupportedError(f"{case}: comparing two keys is not supported here; use a ScriptCondition")


def check_test(keys: Keys, site: Site) -> Condition:
    if "value_A" not in site.ports or "value_B" not in site.ports:
        return FALSE
    names, texts = _operands(site, "value_A", "value_B")
    if site.tag != "BlackboardCheckString":
        if "" in texts:  # as Groot writes a port that is not filled in
            return FALSE
        sides: list[list[Part]] = [[(1.0, Ref(name))] for name in names]
        sides += [[(_checked_number(site.tag, text), None)] for text in texts]
        return Scripts(keys).numbers_equal(*sides)
    if len(names) == 2:
        return Linear(alone(names[0]), "==", alone(names[1]))
    return _text_case(keys, names[0], texts[0]) if names else Constant(texts[0] == texts[1])


def _operands(site: Site, *ports: str) -> tuple[list[str], list[str]]:
    """The keys that these ports read, and the constants of the others."""
    keys = [key for port in ports if (key := site.key(port))]
    return keys, [site.ports[port] for port in ports if not site.key(port)]


def _checked_number(tag: str, text: str) -> float:
    kind = {"BlackboardCheckBool": FeatureType.BOOL, "BlackboardCheckInt": FeatureType.INT}.get(
        tag, FeatureType.FLOAT64
    )
    if (number := as_port_reads(kind, text)) is None:
        raise UnsupportedError(f"'{text}' is not a value of the type that it compares")
    return number


def _same_case(keys: Keys, first: str, second: str) -> bool:
    left, right = keys.number_of(first), keys.number_of(second)
    if keys.version == 3 or left is None or right is None:
        return first == second
    return abs(left - right) <= TOLERANCE


def _text_case(keys: Keys, key: str, text: str) -> Condition:
    """The case as it is written comes first, so that the export can spell it again."""
    members, number = keys.features[key].members, keys.number_of(text)
    matching = [text]
    if keys.version == 4 and number is not None:
        alike = (member for member, value in keys.numerals(key).items() if abs(value - number) <= TOLERANCE)
        matching += (member for member in alike if member != text)
        matching.append(NUMERAL.format(number_text(number)))
    return any_of(Compare(Ref(key), "==", float(members.index(member))) for member in matching)


def _number_case(keys: Keys, key: str, text: str) -> Condition:
    feature, number = keys.features[key], keys.number_of(text)
    if not keys.is_switched_as_text(key):
        return FALSE if number is None else equals(feature, number, as_switch_reads)
    value = as_port_reads(FeatureType.BOOL, text) if feature.kind is FeatureType.BOOL else number
    if value is None or feature.floor(value) != value:
        return FALSE
    if text != spelling(feature, value) and (keys.version == 3 or feature.kind is FeatureType.BOOL):
        return FALSE
    return Compare(Ref(key), "==", value + 0.0) if keys.version == 3 else equals(feature, value)
