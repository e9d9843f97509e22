"""The dialects of BehaviorTree.CPP XML, their built-in tags, and the kind of control node that each tag stands for.

Both the importer and the exporter go by these tables.
"""

from collections.abc import Mapping
from typing import NamedTuple

from xrl_rules.ir.controls import SHAPES
from xrl_rules.ir.nodes import Setting

# Each dialect, with the major version of the library that it uses.
VERSION = {"btcpp4": 4, "btcpp3": 3, "nav2": 4, "nav2-kilted": 4, "nav2-jazzy": 4, "nav2-humble": 3}
DIALECTS = tuple(VERSION)
V3 = tuple(dialect for dialect in DIALECTS if VERSION[dialect] == 3)
V4 = tuple(dialect for dialect in DIALECTS if VERSION[dialect] == 4)
NAV2 = tuple(dialect for dialect in DIALECTS if dialect.startswith("nav2"))


class Port(NamedTuple):
    """How a port of an XML tag gives a setting of a control node.

    A port without a `default` is required. Its value is divided by `scale`, which is 1000 for milliseconds.
    """

    setting: str
    default: Setting | None = None
    scale: int = 1


class Tag(NamedTuple):
    """An XML tag that has children, and the `kind` of control node that it stands for in the given `dialects`.

    `fixed` has the node's settings that the tag implies, and `ports` those that its attributes give.
    """

    name: str
    kind: str
    dialects: tuple[str, ...] = DIALECTS
    fixed: Mapping[str, Setting] = {}
    ports: Mapping[str, Port] = {}

    @property
    def counts(self) -> list[str]:
        """The names of the ports that take a whole number. These may also refer to a blackboard key."""
        return [name for name, port in self.ports.items() if type(SHAPES[self.kind].settings[port.setting]) is int]


_MEMORY = {"memory": True}
_STEPWISE = {"memory": True, "stepwise": True}
TAGS = (
    Tag("Sequence", "sequence", fixed=_MEMORY),
    Tag("Fallback", "selector", fixed=_MEMORY),
    Tag("ReactiveSequence", "sequence"),
    Tag("ReactiveFallback", "selector"),
    Tag("SequenceStar", "sequence", V3, fixed={"memory": True, "keep": "failure"}),
    Tag("SequenceWithMemory", "sequence", V4, fixed={**_STEPWISE, "keep": "always"}),
    Tag("AsyncSequence", "sequence", V4, fixed=_STEPWISE),
    Tag("AsyncFallback", "selector", V4, fixed=_STEPWISE),
    Tag(
        "Parallel",
        "quorum",
        V3,
        fixed={"recount": True},
        ports={"success_threshold": Port("success"), "failure_threshold": Port("failure", 1)},
    ),
    Tag("Parallel", "quorum", V4, ports={"success_count": Port("success", -1), "failure_count": Port("failure", 1)}),
    Tag("ParallelAll", "join", V4, ports={"max_failures": Port("failure", 1)}),
    Tag("IfThenElse", "if_then_else"),
    Tag("WhileDoElse", "while_do_else"),
    Tag("Inverter", "invert"),
    Tag("ForceSuccess", "force_success"),
    Tag("ForceFailure", "force_failure"),
    Tag("KeepRunningUntilFailure", "success_is_running"),
    Tag("RetryUntilSuccessful", "retry", V3, fixed={"pace": "eager"}, ports={"num_attempts": Port("times")}),
    Tag("RetryUntilSuccesful", "retry", V3, fixed={"pace": "eager"}, ports={"num_attempts": Port("times")}),
    Tag("RetryUntilSuccessful", "retry", V4, fixed={"pace": "stepwise"}, ports={"num_attempts": Port("times")}),
    Tag("Repeat", "repeat", V3, fixed={"pace": "eager"}, ports={"num_cycles": Port("times")}),
    Tag("Repeat", "repeat", V4, fixed={"pace": "stepwise"}, ports={"num_cycles": Port("times")}),
    Tag("RunOnce", "run_once", V4, ports={"then_skip": Port("skip", True)}),
    Tag("Timeout", "timeout", V3, fixed={"sticky": True}, ports={"msec": Port("seconds", scale=1000)}),
    Tag("Timeout", "timeout", V4, ports={"msec": Port("seconds", scale=1000)}),
    Tag("Delay", "delay", ports={"delay_msec": Port("seconds", scale=1000)}),
    Tag("Precondition", "precondition", V4, ports={"else": Port("otherwise", "failure")}),
    Tag("PipelineSequence", "pipeline", NAV2),
    Tag("RecoveryNode", "recovery", NAV2, ports={"number_of_retries": Port("retries", 1)}),
    Tag("RoundRobin", "round_robin", ("nav2",), ports={"wrap_around": Port("wrap", False)}),
    Tag("RoundRobin", "round_robin", ("nav2-kilted", "nav2-jazzy", "nav2-humble"), fixed={"wrap": True}),
    Tag("RateController", "rate", NAV2, ports={"hz": Port("hz", 10.0)}),
)
NAV2_TAGS = {tag.name for tag in TAGS if set(tag.dialects) <= set(NAV2)}  # the tags that only Nav2 has
SWITCHES = {f"Switch{cases}": cases for cases in range(2, 7)}  # each with its number of cases
CHECKS = {f"BlackboardCheck{kind}" for kind in ("Int", "Double", "String", "Bool")}
SUBTREES = {"SubTree", "SubTreePlus"}
SCRIPT_LEAVES = {"Script", "ScriptCondition"}
LEAVES = {"AlwaysSuccess", "AlwaysFailure", "SetBlackboard", "UnsetBlackboard", *SCRIPT_LEAVES, *SUBTREES}
WRAPPERS = {"Action", "Condition", "Control", "Decorator"}  # `<Action ID="X"/>` is `<X/>`
# The pre- and postconditions that any node of version 4 may have, each with its role in a `guard` node.
CONDITIONS = {"_failureIf": "failure_if", "_successIf": "success_if", "_skipIf": "skip_if", "_while": "while"}
SCRIPTS = {"_onSuccess": "on_success", "_onFailure": "on_failure", "_post": "post", "_onHalted": "on_halted"}
BUILT_IN = {tag.name for tag in TAGS} | SWITCHES.keys() | CHECKS | LEAVES


def case_ports(switch: str) -> list[str]:
    """List the ports `case_1`, `case_2`, ... of a tag such as `Switch3`."""
    return [f"case_{number}" for number in range(1, SWITCHES[switch] + 1)]
