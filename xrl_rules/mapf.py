"""Multi-agent path finding: the world, teachers, datasets, distillation and evaluation."""

from xrl_rules.envs.mapf.formats import load_instances
from xrl_rules.envs.mapf.graph import to_networkx
from xrl_rules.envs.mapf.instances import Instances, generate, make_instances
from xrl_rules.envs.mapf.sensors import ACTIONS, FEATURES
from xrl_rules.envs.mapf.simulator import Simulator
from xrl_rules.learn.mapf.dagger import distill, plain_tree
from xrl_rules.learn.mapf.dataset import Dataset, record
from xrl_rules.learn.mapf.decisions import collect
from xrl_rules.learn.mapf.evaluate import evaluate, paths
from xrl_rules.learn.mapf.fidelity import fidelity, importance
from xrl_rules.learn.mapf.rules import learn_rules, template
from xrl_rules.learn.mapf.teacher import Teacher, load_teacher

__all__ = [
    "ACTIONS",
    "FEATURES",
    "Dataset",
    "Instances",
    "Simulator",
    "Teacher",
    "collect",
    "distill",
    "evaluate",
    "fidelity",
    "generate",
    "importance",
    "learn_rules",
    "load_instances",
    "load_teacher",
    "make_instances",
    "paths",
    "plain_tree",
    "record",
    "template",
    "to_networkx",
]
