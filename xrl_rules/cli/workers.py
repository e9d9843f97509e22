"""The options that say where a command's work runs."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Option

from xrl_rules.cli.signatures import showing

_OPTIONS = {
    "workers": Annotated[int | None, Option(min=1, help="The most processes to use. By default one for each core.")],
    "cluster": Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")],
}


def with_workers(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with `--workers` and `--cluster`."""

    @wraps(command)
    def run(workers: int | None, cluster: str | None, **arguments: Any) -> None:
        from xrl_rules import parallel

        with parallel.workers(workers, cluster=cluster):
            command(**arguments)

    own, keyword = inspect.signature(command), inspect.Parameter.KEYWORD_ONLY
    more = [inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in _OPTIONS.items()]
    return showing(run, [*own.parameters.values(), *more])
