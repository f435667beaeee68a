import shlex

import click
import pytest

from repaudit.cli import group, run
from repaudit.console.flags import _FLAGS, TOPICS

COMMANDS = group.list_commands(click.Context(group))


def test_each_shared_flag_has_one_topic():
    listed = [name for names in TOPICS.values() for name in names]
    assert len(set(listed)) == len(listed) and set(_FLAGS) <= set(listed)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_each_flag_once_and_ends_in_examples_that_parse(name, capsys):
    assert run([name, "--help"]) == 0
    listed = capsys.readouterr().out.partition("\nCommon options:\n")[2]
    flags, _, examples = listed.partition("\nExamples:\n")
    command = group.get_command(None, name)
    starts = [line.split()[0].rstrip(",") for line in flags.splitlines() if line.startswith("  -")]
    shown = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]
    assert sorted(starts) == sorted(["-h", *(each.opts[0] for each in shown)])
    assert set(command.common) <= {each.name for each in shown} and examples
    for line in examples.splitlines():
        program, given, *arguments = shlex.split(line)
        assert (program, given) == ("repaudit", name) and len(line) < 80
        command.make_context(name, arguments)
