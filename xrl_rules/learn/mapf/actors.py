"""Policies and teachers behind one interface, for the path finding world."""

from xrl_rules.envs.mapf.binding import BoundPolicy
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.mapf.teacher import Teacher

Actor = Teacher | BoundPolicy


def as_actor(subject: Policy | Actor) -> Actor:
    return BoundPolicy(subject) if isinstance(subject, Policy) else subject
