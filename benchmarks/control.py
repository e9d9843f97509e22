"""The returns of the policies in examples/gym, on seeds that learning never plays. Prints a Markdown table."""

from pathlib import Path

from timing import table

import xrl_rules as xrl
from xrl_rules import gym
from xrl_rules.learn.statistics import estimate


def row(name):
    policy = xrl.load(Path(__file__).parents[1] / f"examples/gym/{name.split('-')[0].lower()}.xrl")
    returns = gym.evaluate(policy, name, range(1000)).returns
    return name, str(xrl.size(policy)), estimate(returns).text(1), f"{returns[:100].mean():.1f}"


if __name__ == "__main__":
    table(
        ["environment", "size", "seeds 0 to 999", "0 to 99"], map(row, ["CartPole-v1", "Acrobot-v1", "LunarLander-v3"])
    )
