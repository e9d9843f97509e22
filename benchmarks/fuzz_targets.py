"""For each parser: the inputs that fuzzing starts from, and what must hold of one that is accepted.

An input is a few texts, such as a map and its scenario. Files go to the current folder.
"""

import csv
import io
import re
from collections.abc import Callable
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import xrl_rules as xrl
from xrl_rules import mapf
from xrl_rules.analysis.state import state_of
from xrl_rules.analysis.usage import violation
from xrl_rules.importers.btcpp.tags import DIALECTS
from xrl_rules.ir.conditions import all_of
from xrl_rules.language.reader import read_spec
from xrl_rules.language.worlds import read_world
from xrl_rules.lowering.stateful import lower_stateful
from xrl_rules.tables import csv_files
from xrl_rules.tables.observations import read_row_blocks
from xrl_rules.tables.sheets import Sheet
from xrl_rules.testing import vectors_csv
from xrl_rules.testing.strategies.policy_text import FLOATS, SMALL, PolicyWriter, StatefulPolicyWriter

ROOT = Path(__file__).resolve().parents[1]


class Target(NamedTuple):
    seeds: Callable
    check: Callable


def example(name):
    return (ROOT / "examples" / name).read_text(encoding="utf-8")


def saved(name, text):
    Path(name).write_bytes(text.encode())
    return Path(name)


@contextmanager
def never_refused():
    try:
        yield
    except xrl.XrlError as error:
        raise AssertionError(f"our own output is refused: {error}") from error


def keeps_its_promises(policy):
    """It prints to text that gives it back, and it is lowered or refused by name."""
    with never_refused():
        assert xrl.parse(xrl.export(policy, "xrl")) == policy
    lower_with_spec(policy)


def lower_with_spec(policy):
    lower_stateful(policy, list(map(violation, policy.spec.properties)), all_of(policy.spec.assumptions))


def policy_seeds(random):
    names = ["warehouse.xrl", "lift.xrl", "gym/acrobot.xrl", "mapf/route.xrl", "atari/pong_mined.xrl"]
    manual = (ROOT / "docs/reference/language.md").read_text()
    texts = [*map(example, names), *re.findall(r"```xrl\n(.*?)```", manual, re.S)]
    for _ in range(20):
        writer = PolicyWriter(random)
        texts += [
            writer.policy(random.choice([SMALL, FLOATS]), 2) + "\n" + writer.spec(),
            StatefulPolicyWriter(random).policy(2),
        ]
    policies = [*map(xrl.parse, texts), xrl.load(ROOT / "examples/navigate.xml")]
    texts += [xrl.export(policy, "xrl" if state_of(policy) else "rules") for policy in policies]
    texts += [
        texts[-1] + 'model "<Action ID=\\"BackUp\\"><input_port name=\\"far\\">How far</input_port></Action>"'
    ] * 3
    undeclared = [re.sub(r"(?m)^(feature|actions) .*\n", "", text) for text in texts[::3]]
    return [[text] for text in texts + undeclared]


def check_policy(text):
    policy = xrl.parse(text)
    keeps_its_promises(policy)
    if policy.dialect or policy.models:
        with suppress(xrl.XrlError):
            xrl.export(policy, "btcpp")
    rules = xrl.export(policy, "rules")
    if not state_of(policy):
        with never_refused():
            assert xrl.parse(rules).spec == policy.spec


SPECS = [
    "always ticked(t0) implies once succeeded(t0) or previously running(any(t0))\nnever halted(t0/1) since a",
    "assume not failed(t0); define calm = not a and n < 2\nproperty ends: eventually calm decreases 2 - n",
    "group all = go, stop\ndefine twice[d in all] = action == d and last_action == d\nforall d in all: never twice[d]",
]
WORLD = """xrl 1
world "yard"
state x, y: int in [0, 2]; state gear: {slow, fast, "off road"}; input open[moves]: bool
define far = x + y > 2
start x == 0 and gear == slow
sense k = x - 1; sense mode = gear; sense free[up] = open[up] and not far
next x = x + 1 when action == up and x < 2; next gear = fast when far; next y = 2 * x - y
assume open[up] or open[down]
eventually far decreases 4 - x - y
"""


def spec_seeds(random):
    """A policy, a world or nothing, and a spec."""
    yield example("lift.xrl"), example("lift_world.xrl"), "never door_open and floor != wanted"
    for _ in range(10):
        writer = PolicyWriter(random)
        yield writer.policy(SMALL, 1), random.choice(["", WORLD]), writer.spec()
        yield PolicyWriter(random).policy(SMALL, 1), WORLD, "always x <= 2"
        yield StatefulPolicyWriter(random).policy(2), "", random.choice(SPECS)


def check_spec(policy_text, world_text, spec):
    policy, world = xrl.parse(policy_text), None
    if world_text:
        world, policy = read_world(policy, world_text, "world")
    policy = read_spec(policy, spec, "spec")
    if world:
        lower_with_spec(policy)
        lower_stateful(policy, world=world)
    else:
        keeps_its_promises(policy)


PARTS = """<?xml version="1.0"?>
<root>
<BehaviorTree ID="S">
<Fallback _while="p &gt; 5 || @m == 'on'" _onHalted="own := 0x1F">
<ScriptCondition name="near" code="!(p == q) &amp;&amp; 0 &lt; 2*p - q &lt;= 3.5"/>
<Condition ID="Ready" at="{p}" _failureIf="1 * p &gt; 1 + 2 - q" _post="own += 2"/>
</Fallback>
</BehaviorTree>
<BehaviorTree ID="T"><BlackboardCheckInt value_A="{p}" value_B="7" return_on_mismatch="RUNNING">
<AlwaysFailure/>
</BlackboardCheckInt></BehaviorTree>
<TreeNodesModel><Action ID="Go"><input_port name="to">A <!-- short --> goal</input_port></Action></TreeNodesModel>
</root>
"""
BODIES = {
    "btcpp4": """<SubTree ID="S" p="{x}" _autoremap="true"/>
<SubTree ID="S" p="7" q="{=}"/>
<Script code="n := 0; n += 1; c = n - 2; m := 'off'; on := true; d := x"/>
<SetBlackboard output_key="goal" value="{x}"/>
<Script code="r := n > 2 && on || !on ? x / 2 : 0.5; r *= 0.9" _skipIf="(x - r) / 10 > 0.3"/>
<Repeat num_cycles="{n}"><UnsetBlackboard key="r"/></Repeat>
<Switch2 variable="{m}" case_1="on" case_2="2.5"><a/><b _skipIf="on"/><AlwaysSuccess/></Switch2>
<Precondition if="n != 3" else="SKIPPED"><Timeout msec="{t}"><Mine speed="2"><Go/></Mine></Timeout></Precondition>""",
    "btcpp3": """<SubTree ID="T" p="x" __shared_blackboard="false"/>
<SubTreePlus ID="T" p="7" __autoremap="1"/>
<SetBlackboard output_key="x" value="7"/>
<Parallel success_threshold="1"><Repeat num_cycles="3"><a/></Repeat><Action ID="Go" to="{x}"/></Parallel>
<BlackboardCheckString value_A="{m}" value_B="on"><SequenceStar><a/></SequenceStar></BlackboardCheckString>""",
}


def xml_seeds(random):
    """An included file, and the main one."""
    yield PARTS, example("navigate.xml")
    for dialect, body in BODIES.items():
        for root in (f'<root BTCPP_format="{dialect[-1]}"', "<root"):
            head = f'{root} main_tree_to_execute="M">\n<include path="parts.xml"/>\n<BehaviorTree ID="M">'
            yield from [(PARTS, f"{head}\n<Sequence>\n{body}\n</Sequence>\n</BehaviorTree>\n</root>\n")] * 5
    for _ in range(150):
        system = re.sub(r"variable (n: int).*", r"key \1", StatefulPolicyWriter(random).policy(2))
        for text in (system, PolicyWriter(random).policy(SMALL.replace(" or missing", ""), 1))[
            : random.choice([1, 1, 1, 2])
        ]:
            with suppress(xrl.UnsupportedError):
                yield PARTS, xrl.export(replace(xrl.parse(text), dialect=random.choice(DIALECTS)), "btcpp")


def check_xml(parts, main):
    saved("parts.xml", parts)
    try:
        policy = xrl.load(saved("main.xml", main))
    except xrl.errors.DialectNeeded as error:
        policy = error.readings[-1]
    with suppress(xrl.UnsupportedError):
        written = xrl.export(policy, "btcpp")
        with never_refused():
            xrl.load(saved("again.xml", written), policy.dialect)
    keeps_its_promises(policy)


def map_seeds(random):
    """A map, and a scenario on it."""
    for seed in range(20):
        size, agents = random.randint(3, 9), random.randint(1, 4)
        made = mapf.generate(1, size, 0.2, agents, seed)
        rows = ("".join(random.choice("@OTW" if wall else "...GS") for wall in row) for row in made.obstacles[0])
        ends = zip(made.starts[0].tolist(), made.goals[0].tolist(), strict=True)
        entries = (f"0\tyard.map\t{size}\t{size}\t{s[1]}\t{s[0]}\t{g[1]}\t{g[0]}\t2.5" for s, g in ends)
        yield "\n".join([f"type octile\nheight {size}\nwidth {size}\nmap", *rows]), "\n".join(["version 1", *entries])


def check_map(map_text, scenario):
    paths = saved("yard.map", map_text), saved("yard.scen", scenario)
    for found in (mapf.load_instances(path, agents=2 if path is paths[0] else None, count=1) for path in paths):
        with never_refused():
            mapf.make_instances(found.obstacles, found.starts, found.goals)
        assert (mapf.Simulator(found).path_lengths() >= 0).all()


SORTER = xrl.parse("""
feature speed: float32 in [0, 9]; feature `gap size`: float64 or missing; feature lane: int
feature zone: {aisle, "loading, dock", "=x"} or missing; feature clear: bool
if zone == aisle and clear { 1 } elif `gap size` > 1.5 { 2 } elif speed > 2 or lane > 0 { 3 } else { 4 }""")


def table_seeds(random):
    yield [vectors_csv(SORTER)]
    for _ in range(40):
        separator, mark = random.choice([",.", ",.", ";,", ";.", "\t.", "|.", ",,", " ."])
        words = random.choice([["0", "1"], ["TRUE", "FALSE"], ["yes", "no"]])
        gaps, zones = random.choice([[], [""], ["NA"]]), SORTER.features[3].members
        rows = [["Trial 4"], []] * (random.random() < 0.2) + [[f.name for f in SORTER.features]] * (
            random.random() < 0.9
        )
        for _ in range(random.choice([1, 3, 6, 70])):
            speed, gap = (f"{random.uniform(0, 4):.{random.randint(0, 3)}f}".replace(".", mark) for _ in range(2))
            gap, zone = random.choice([gap, gap, *gaps]), random.choice([*zones, *gaps])
            rows.append([speed, gap, random.randint(-1, 1), zone, random.choice(words)])
        quoting, ending = random.choice([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL]), random.choice(["\n", "\r\n"])
        csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting, lineterminator=ending).writerows(rows)
        yield [text.getvalue()]


def check_table(text):
    """The fast conversion of plain numbers gives what the parser does, over several blocks."""
    path, runner = saved("rows.csv", text), xrl.Runner(SORTER)

    def actions():
        found = read_row_blocks(path, SORTER.features, runner.features_read, None)
        return [(place(at), action) for rows, place in found for at, action in enumerate(runner.run(rows, place=place))]

    with suppress(xrl.XrlError):
        dict(Sheet(path))
    with patch.object(csv_files, "CHARACTERS_A_BLOCK", 100):
        slow = None
        with suppress(xrl.XrlError), patch.object(csv_files.CsvFile, "_convert_plain_numbers", lambda *_: None):
            slow = actions()
        with never_refused() if slow is not None else nullcontext():
            quick = actions()
    assert quick == slow


TARGETS = {
    "policy": Target(policy_seeds, check_policy),
    "spec": Target(spec_seeds, check_spec),
    "xml": Target(xml_seeds, check_xml),
    "table": Target(table_seeds, check_table),
    "map": Target(map_seeds, check_map),
}
