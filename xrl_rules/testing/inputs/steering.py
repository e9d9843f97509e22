"""Drawing random ticks that are steered towards a chosen instruction of the policy's program.

The box walker runs a tick before its inputs are known. At each test a guide takes a way that leads to the goal, which
narrows the range of a feature, and the inputs are then drawn from the ranges that are left. So a rare path is as easy
to reach as a common one, in a policy with state or without.
"""

from random import Random

from xrl_rules.analysis.temporal import breach
from xrl_rules.ir.conditions import all_of
from xrl_rules.lowering.program import SUCCESS, Ask, Draw, Emit, Less, Split, features_read
from xrl_rules.lowering.stateless import lower_condition
from xrl_rules.runner.interpreter import REFUSED
from xrl_rules.testing.inputs.boundaries import input_assumptions, is_about_one_tick
from xrl_rules.testing.inputs.random_guide import RandomGuide, Reachability
from xrl_rules.testing.inputs.stimuli import Stimulus
from xrl_rules.testing.reference import Model
from xrl_rules.verification.engines.boxes import whole_domain

ATTEMPTS = 20  # at meeting the assumptions
AIM_AT_SPEC_CHANCE = 0.5


class Steering:
    """Draws the next tick for the state that a reference model is in.

    `goals` lists the positions of the instructions that are worth steering to. With `keeps` an observation may leave
    keys out, and with `writes` tasks may set keys.
    """

    def __init__(self, model: Model, *, keeps: bool = False, writes: bool = False) -> None:
        policy = model.policy
        self.model = model
        self._keeps = keeps
        self._domain = whole_domain(policy.features)
        self._writable_keys = [at for at in model.keys if writes and policy.features[at].role == "key"]
        self.goals = _goals(model)
        self._tick = Reachability(model.system.tick)
        self._assumed = Reachability(lower_condition(policy, all_of(input_assumptions(policy))))
        violations = [test for test in map(breach, model.claims) if is_about_one_tick(policy, test)]
        self._violations = [Reachability(lower_condition(policy, test)) for test in violations]
        # No single tick can be steered to break a property over time, so ticks aim at its thresholds.
        self._spec_thresholds = _input_tests_of_spec(model) if len(violations) < len(model.claims) else []

    def advance(self, random: Random, goal: int | None) -> Stimulus | None:
        """Draw a tick that meets the assumptions, let the model take it, and return it. Return None if none is found.

        Only the first attempt aims at the goal, in case the assumptions rule that out.
        """
        model = self.model
        values_before = model.values
        ticks_before = model.ticks
        for _ in range(ATTEMPTS):
            step = self._draw(random, goal)
            model.values = list(values_before)
            expected = model.tick(step)
            if expected.status != REFUSED and model.judge(expected.action) is not None:
                return step
            model.values = values_before
            model.ticks = ticks_before
            goal = None
        return None

    def propose(self, random: Random, goal: int | None) -> Stimulus | None:
        """Draw a tick as `advance` does, but leave the model in the state that it was in."""
        values_before = self.model.values
        ticks_before = self.model.ticks
        step = self.advance(random, goal)
        self.model.values = values_before
        self.model.ticks = ticks_before
        return step

    def _draw(self, random: Random, goal: int | None) -> Stimulus:
        """Draw one tick. It may still break an assumption that is about more than the observation."""
        for _ in range(ATTEMPTS):
            guide = RandomGuide(self.model, self._domain, random, keeps=self._keeps, writable_keys=self._writable_keys)
            if guide.satisfy(self._assumed):
                break
        if self._violations and random.random() < AIM_AT_SPEC_CHANCE:
            guide.satisfy(random.choice(self._violations))
        elif self._spec_thresholds and random.random() < AIM_AT_SPEC_CHANCE:
            guide.approach(random.choices(self._spec_thresholds, k=random.randint(1, 3)))
        guide.run_tick(self._tick, goal)
        return guide.finish()


def _goals(model: Model) -> list[int]:
    """Return the positions of the tick's leaves, of its calls, and of its tests of anything but a node's memory."""
    goals = [
        at
        for at, instruction in enumerate(model.system.tick.code)
        if isinstance(instruction, Emit | Draw | Ask | Less)
        or (isinstance(instruction, Split) and instruction.feature < model.system.action)
    ]
    return goals or [SUCCESS]


def _input_tests_of_spec(model: Model) -> list[Split | Less]:
    """Return the tests in the spec's monitor that read nothing but the observation."""
    width = len(model.policy.features)
    tests = [instruction for instruction in model.system.monitor.code if isinstance(instruction, Split | Less)]
    return [test for test in tests if all(at < width for at in features_read(test))]
