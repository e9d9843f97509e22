"""Each XML tag that has children, as a kind of control node. Both the reader and the writer go by this table."""

from collections.abc import Mapping
from typing import NamedTuple

from xrl_rules.ir.controls import SHAPES
from xrl_rules.ir.nodes import Setting

VERSION = {"btcpp4": 4, "btcpp3": 3, "nav2": 4, "nav2-kilted": 4, "nav2-jazzy": 4, "nav2-humble": 3}
DIALECTS = tuple(VERSION)
V3, V4 = (tuple(dialect for dialect in DIALECTS if VERSION[dialect] == version) for version in (3, 4))
NAV2 = tuple(dialect for dialect in DIALECTS if dialect.startswith("nav2"))


class Port(NamedTuple):
    """The setting that a port gives. Without a default it must be there. `scale` turns it into the setting's unit."""

    setting: str
    default: Setting | None = None
    scale: int = 1


class Tag(NamedTuple):
    name: str
    kind: str
    dialects: tuple[str, ...] = DIALECTS
    fixed: Mapping[str, Setting] = {}
    ports: Mapping[str, Port] = {}

    @property
    def counts(self) -> list[str]:
        """The ports that take a whole number, which may be read from a key."""
        return [name for name, port in self.ports.items() if type(SHAPES[self.kind].settings[port.setting]) is int]


_MEMORY = {"memory": True}
_STEPWISE = {"memory": True, "stepwise": True}
TAGS = (
    Tag("Sequence", "sequence", fixed=_MEMORY),
    Tag("Fallback", "selector", fixed=_MEMORY),
    Tag("ReactiveSequence", "sequence"),
    Tag("ReactiveFallback", "selector"),
    Tag("SequenceStar", "sequence", V3, {"memory": True, "keep": "failure"}),
    Tag("SequenceWithMemory", "sequence", V4, {**_STEPWISE, "keep": "always"}),
    Tag("AsyncSequence", "sequence", V4, _STEPWISE),
    Tag("AsyncFallback", "selector", V4, _STEPWISE),
    Tag(
        "Parallel",
        "quorum",
        V3,
        {"recount": True},
        {"success_threshold": Port("success"), "failure_threshold": Port("failure", 1)},
    ),
    Tag("Parallel", "quorum", V4, {}, {"success_count": Port("success", -1), "failure_count": Port("failure", 1)}),
    Tag("ParallelAll", "join", V4, {}, {"max_failures": Port("failure", 1)}),
    Tag("IfThenElse", "if_then_else"),
    Tag("WhileDoElse", "while_do_else"),
    Tag("Inverter", "invert"),
    Tag("ForceSuccess", "force_success"),
    Tag("ForceFailure", "force_failure"),
    Tag("KeepRunningUntilFailure", "success_is_running"),
    Tag("RetryUntilSuccessful", "retry", V3, {"pace": "eager"}, {"num_attempts": Port("times")}),
    Tag("RetryUntilSuccesful", "retry", V3, {"pace": "eager"}, {"num_attempts": Port("times")}),
    Tag("RetryUntilSuccessful", "retry", V4, {"pace": "stepwise"}, {"num_attempts": Port("times")}),
    Tag("Repeat", "repeat", V3, {"pace": "eager"}, {"num_cycles": Port("times")}),
    Tag("Repeat", "repeat", V4, {"pace": "stepwise"}, {"num_cycles": Port("times")}),
    Tag("RunOnce", "run_once", V4, {}, {"then_skip": Port("skip", True)}),
    Tag("Timeout", "timeout", V3, {"sticky": True}, {"msec": Port("seconds", scale=1000)}),
    Tag("Timeout", "timeout", V4, {}, {"msec": Port("seconds", scale=1000)}),
    Tag("Delay", "delay", ports={"delay_msec": Port("seconds", scale=1000)}),
    Tag("Precondition", "precondition", V4, {}, {"else": Port("otherwise", "failure")}),
    Tag("PipelineSequence", "pipeline", NAV2),
    Tag("RecoveryNode", "recovery", NAV2, {}, {"number_of_retries": Port("retries", 1)}),
    Tag("RoundRobin", "round_robin", ("nav2",), {}, {"wrap_around": Port("wrap", False)}),
    Tag("RoundRobin", "round_robin", ("nav2-kilted", "nav2-jazzy", "nav2-humble"), {"wrap": True}),
    Tag("RateController", "rate", NAV2, {}, {"hz": Port("hz", 10.0)}),
)
NAV2_TAGS = {tag.name for tag in TAGS if set(tag.dialects) <= set(NAV2)}
SWITCHES = {f"Switch{cases}": cases for cases in range(2, 7)}
CHECKS = {f"BlackboardCheck{kind}" for kind in ("Int", "Double", "String", "Bool")}
SUBTREES = {"SubTree", "SubTreePlus"}
SCRIPT_LEAVES = {"Script", "ScriptCondition"}
LEAVES = {"AlwaysSuccess", "AlwaysFailure", "SetBlackboard", "UnsetBlackboard", *SCRIPT_LEAVES, *SUBTREES}
WRAPPERS = {"Action", "Condition", "Control", "Decorator"}  # `<Action ID="X"/>` is `<X/>`
CONDITIONS = {"_failureIf": "failure_if", "_successIf": "success_if", "_skipIf": "skip_if", "_while": "while"}
SCRIPTS = {"_onSuccess": "on_success", "_onFailure": "on_failure", "_post": "post", "_onHalted": "on_halted"}
BUILT_IN = {tag.name for tag in TAGS} | SWITCHES.keys() | CHECKS | LEAVES


def case_ports(switch: str) -> list[str]:
    return [f"case_{at + 1}" for at in range(SWITCHES[switch])]
