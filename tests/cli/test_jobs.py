"""Commands with several jobs: which job runs, which options it refuses, and its defaults."""

import inspect
from dataclasses import fields
from pathlib import Path

import pytest

from xrl_rules import gym, mapf, mining
from xrl_rules.cli.commands import app, evaluate, mine, record, train
from xrl_rules.cli.commands.distill import common, path_finding_tree, plain_tree, rule_list, table
from xrl_rules.cli.commands.distill.gym import GymDistillation
from xrl_rules.cli.jobs import JobCommand
from xrl_rules.learn import cactus
from xrl_rules.learn.mapf import dagger, dataset

COMMANDS = {name: command for name, command in app.commands.items() if isinstance(command, JobCommand)}


def default_of(function, name):
    return inspect.signature(function).parameters[name].default


@pytest.mark.parametrize("name", COMMANDS)
def test_the_fields_of_the_jobs_are_the_options_of_their_command(name):
    command = COMMANDS[name]
    settings = {field.name for job in command.jobs for field in fields(job)}
    assert settings == {parameter.name for parameter in command.params} - {"workers", "cluster"}


@pytest.mark.parametrize(
    ("job", "function", "names"),
    [
        (GymDistillation, gym.distill, "terms rounds rows tuning seed"),
        (table.TableDistillation, mining.approximate, "terms seed"),
        (path_finding_tree.PathFindingTreeDistillation, mapf.distill, "rounds tuning seed"),
        (rule_list.RuleListDistillation, mapf.learn_rules, "rules conditions steps seed"),
        (mine.OfflineMining, mining.mine, "scorer depth leaves terms keep rules segments draw seed"),
        (record.GeneratedMapsRecording, dataset.generate_grid, "sizes densities agents seed"),
        (record.GymRecording, gym.play, "noise"),
        (train.GymTraining, gym.train, "steps discount trace learning_rate entropy width seed"),
        (train.PathFindingTraining, cactus.Settings, "epochs seed"),
    ],
)
def test_a_job_has_the_defaults_of_the_library(job, function, names):
    """The jobs cannot import them, as the help would then wait for NumPy."""
    for name in names.split():
        assert job.defaults()[name] == default_of(function, name), name


def test_the_defaults_that_go_by_other_names_are_the_librarys_too():
    for function in (gym.distill, mapf.distill, mining.approximate):
        assert default_of(function, "leaves") == common.LEAVES
    assert default_of(dagger.plain_tree, "depth") == plain_tree.PLAIN_DEPTH
    assert default_of(mapf.evaluate, "horizon") == evaluate.GeneratedMapsEvaluation.steps
    assert default_of(dataset.generate_grid, "densities") == evaluate.GeneratedMapsEvaluation.densities


def test_help_says_which_jobs_take_an_option_and_with_what_default(cli):
    text = " ".join(cli("distill", "--help")[1].split())
    assert "Rounds of DAgger. Applies to a path finding tree (default 8) or with --env (default 20)." in text
    assert "Steps to play in a round. Applies with --env. By default 10000." in text
    text = " ".join(cli("mine", "--help")[1].split())
    assert "How deep subgoals nest. By default 3." in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("distill --feature a:int", "--feature does not apply to a path finding tree; it applies to a table"),
        ("distill --env CartPole-v1 --plain", "--plain does not apply with --env"),
        ("distill --words route --leaves 3", "--leaves does not apply to a rule list"),
        ("evaluate teacher --normalization none", "does not apply to generated maps; it applies with --env"),
        ("evaluate teacher --instances a.npz --density 0", "--density does not apply with --instances"),
        ("evaluate teacher --map a.map", "give it as --instances"),
        ("record --noise 0", "--noise does not apply to generated maps"),
        ("record --instances a.npz --agents 2 --agents 3", "one --agents at most"),
        ("train --env CartPole-v1 --epochs 3", "--epochs does not apply with --env\n"),
        ("train --env CartPole-v1 --discount nan", "nan is not a number"),
    ],
)
def test_an_option_that_the_job_cannot_use_is_refused_by_name(cli, arguments, message):
    status, _, error = cli(*arguments.split())
    assert status == 2 and message in error


@pytest.mark.parametrize(
    "arguments",
    ["model.skops --data rows.csv --rounds 2", "--data rows.csv --terms 2", "--plain --data rows.csv --rounds 2"],
)
def test_the_job_of_distill_does_not_depend_on_whether_its_data_exists(cli, arguments):
    absent = cli("distill", *arguments.split())
    Path("rows.csv").write_text("a\n1\n")
    assert cli("distill", *arguments.split()) == absent and "does not apply" in absent[2]
