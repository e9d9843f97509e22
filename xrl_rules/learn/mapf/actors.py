"""Policies and teachers behind one interface, for the path finding world."""

from xrl_rules.envs.mapf.binding import BoundPolicy
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.mapf.teacher import Teacher

Actor = Teacher | BoundPolicy
"""Anything that decides for many agents at once. It has the methods `act` and `probabilities`, and a `sensing`."""


def as_actor(subject: Policy | Actor) -> Actor:
    """Connect a policy to the path finding game so that it can act there. An actor is returned as it is."""
    return BoundPolicy(subject) if isinstance(subject, Policy) else subject
