"""`xrl train` and `xrl record`."""

import math
from pathlib import Path
from typing import Annotated

from typer import Option

from xrl_rules.cli.shared import TrustPickle, progress, progress_bar
from xrl_rules.cli.world import Map, Seed, Subject, instances_from, subject_from
from xrl_rules.errors import XrlError, needing
from xrl_rules.files import refuse_overwriting


def train(
    output: Annotated[Path, Option("--output", "-o", help="The weights; the learning curve goes beside them.")] = Path(
        "teacher.npz"
    ),
    epochs: Annotated[int | None, Option(min=1, help="By default, as many as the shipped teacher had.")] = None,
    seed: Seed = 0,
) -> None:
    """Train a path finding teacher by CACTUS. Run it again to resume."""
    if output.suffix.lower() != ".npz":
        raise XrlError(f"{output}: a teacher's file ends in .npz")
    with needing("torch", "train"):
        from xrl_rules.learn import cactus, training

    settings = cactus.Settings(seed, epochs) if epochs else cactus.Settings(seed)
    with progress_bar("training", settings.epochs) as bar:
        training.train(output, cactus.Cactus(settings), lambda done, e: bar(done, f"radius {e.radius}, completion {e.completion:.2f}"))
    progress(f"wrote {output} and {output.with_suffix('.png')}")


def record(
    source: Subject = "teacher",
    output: Annotated[Path, Option("--output", "-o", help="The dataset to write.")] = Path("dataset.npz"),
    instances: Annotated[Path | None, Option(help="An .npz, .scen or .map file; else maps are generated.")] = None,
    map: Map = None,
    size: Annotated[list[int] | None, Option(min=1, help="Can be repeated. By default 10, 40 and 80.")] = None,
    density: Annotated[list[float] | None, Option(min=0, max=1, help="Likewise; 0, 0.1, 0.2 and 0.3.")] = None,
    agents: Annotated[list[int] | None, Option(min=1, help="Likewise; 4, 8 and 16.")] = None,
    count: Annotated[int | None, Option(min=1, help="Maps for each combination: 100, and in the paper 1000.")] = None,
    seed: Seed = 0,
    trust_pickle: TrustPickle = False,
) -> None:
    """Record the episodes of a teacher or a policy, split 80/20 for training and testing."""
    from xrl_rules.learn import dataset

    refuse_overwriting(output, Path(source), instances, map)
    if map and not instances:
        raise XrlError("--map goes with a scenario; to generate agents on a map, give it as --instances")
    if instances is None:
        axes = size or dataset.SIZES, density or dataset.DENSITIES, agents or dataset.AGENTS
        groups, total = dataset.grid(count or 100, *axes, seed), (count or 100) * math.prod(len(axis) for axis in axes)
    elif size or density or len(agents or ()) > 1:
        raise XrlError("--instances takes no --size or --density, and one --agents at most")
    else:
        given = instances_from(instances, map, agents[0] if agents else None, count, seed)
        groups, total = iter([given]), len(given)
    with progress_bar("recording", total) as bar:
        made = dataset.record(subject_from(source, trust_pickle), groups, output, seed, bar)
    print(f"{total:,} episodes: {made.count('train'):,} decisions to train on and {made.count('test'):,} to test on")
    progress(f"wrote {output}")
