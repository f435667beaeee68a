"""A command whose --help has the common flags first, the others by topic, and then examples."""

from typing import Any

import click

from repaudit.console.flags import TOPICS

_WIDTH = 21  # Of the column of flags, in every topic: that of `--over NAME=V1,V2,...`.


class TopicalCommand(click.Command):
    """`common` names flags by their keyword. A flag of this command alone counts as common."""

    def __init__(self, *args: Any, common: str = "", examples: list[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.common, self.examples = common.split(), examples

    def topics(self, ctx: click.Context) -> dict[str, list[tuple[str, str]]]:
        """By heading, each flag and its help."""
        options = (each for each in self.params if isinstance(each, click.Option))
        flags = {each.name: found for each in options if (found := each.get_help_record(ctx))}
        listed = [name for names in TOPICS.values() for name in names]
        first = [*self.common, *(name for name in flags if name not in listed)]
        groups = {
            topic: [flags.pop(name) for name in names if name in flags]
            for topic, names in {"Common options": first, **TOPICS}.items()
        }
        return {topic: rows for topic, rows in groups.items() if rows}

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        topics = self.topics(ctx)
        topics["Common options"].append(("-h, --help", "Show this message and exit."))
        for topic, rows in topics.items():
            with formatter.section(topic):
                formatter.write_dl([(flag.ljust(_WIDTH), said) for flag, said in rows], _WIDTH)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write("".join(["\nExamples:\n", *(f"  {each}\n" for each in self.examples)]))
