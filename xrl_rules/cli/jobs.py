"""Commands that do one of several jobs, such as `xrl evaluate` with and without `--env`.

Each job is a dataclass with one field for each option that it takes. That one list decides which options are refused,
what their defaults are, and what the help says about both.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from typing import Any, ClassVar

import click
from click.core import ParameterSource

from xrl_rules.errors import XrlError


@dataclass(frozen=True, kw_only=True)
class Job(ABC):
    """The settings for one job of a command. Each field has the name of one of the command's parameters."""

    SCOPE: ClassVar[str]
    """The words that end the sentence "This option does not apply ...", such as "with --env"."""

    @abstractmethod
    def run(self) -> None:
        """Do the job, and print or write its result."""

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        """Return the default of each setting by its name, or `MISSING` for a setting that must be given."""
        return {field.name: field.default for field in fields(cls)}


class JobCommand(click.Command):
    """A command with several `jobs`. The help of each option gains the jobs that take it, and their defaults."""

    def __init__(self, *arguments: Any, jobs: Sequence[type[Job]], **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.jobs = jobs
        for option in self.params:
            if isinstance(option, click.Option) and not option.show_default:
                option.help = " ".join([option.help or "", *self._scope_and_defaults(option)])

    def jobs_taking(self, parameter: click.Parameter) -> list[type[Job]]:
        """Return the jobs that have a field for the parameter."""
        return [job for job in self.jobs if parameter.name in job.defaults()]

    def refusal(self, option: click.Parameter, job: type[Job]) -> str:
        """Return the message for an option that the job does not take."""
        message = f"{option.opts[0]} does not apply {job.SCOPE}"
        if len(self.jobs) == 2:  # it goes without saying that the other job takes it
            return message
        return f"{message}; it applies {_scopes(self.jobs_taking(option))}"

    def _scope_and_defaults(self, option: click.Option) -> list[str]:
        """Return the sentences to add to an option's help, such as "Applies with --env." and "By default 20."."""
        name = str(option.name)
        jobs = self.jobs_taking(option)
        if all(job.defaults()[name] is MISSING for job in jobs):  # the option picks a job, or is for none of them
            return []
        defaults = {job: _default_text(job.defaults()[name]) for job in jobs}
        if len(set(defaults.values())) > 1:
            scopes = [f"{job.SCOPE} (default {text})" if text else job.SCOPE for job, text in defaults.items()]
            return [f"Applies {' or '.join(scopes)}."]

        sentences = []
        other_jobs = [job for job in self.jobs if job not in jobs]
        if len(other_jobs) >= len(jobs):
            sentences.append(f"Applies {_scopes(jobs)}.")
        elif other_jobs:
            sentences.append(f"Does not apply {_scopes(other_jobs)}.")
        if defaults[jobs[0]]:
            sentences.append(f"By default {defaults[jobs[0]]}.")
        return sentences


def run_job(job: type[Job], arguments: Mapping[str, Any]) -> None:
    """Run a job of the current `JobCommand`, with those of the parsed `arguments` that the user typed.

    The job's own defaults hold for the rest. Raise `XrlError`, naming the option, if the job has no field for one.
    """
    context = click.get_current_context()
    command = context.command
    assert isinstance(command, JobCommand)
    settings = {}
    for parameter in command.params:
        name = str(parameter.name)
        if name not in arguments or context.get_parameter_source(name) is not ParameterSource.COMMANDLINE:
            continue
        if name not in job.defaults():
            raise XrlError(command.refusal(parameter, job))
        settings[name] = arguments[name]
    job(**settings).run()


def _scopes(jobs: Sequence[type[Job]]) -> str:
    return " or ".join(job.SCOPE for job in jobs)


def _default_text(default: object) -> str:
    """Return a default as the help shows it. An absent value, an empty list and a flag that is off show nothing."""
    if default is MISSING or default is None or default is False:
        return ""
    if isinstance(default, tuple):
        return ", ".join(map(str, default))
    return str(default)
