"""`airflow rentgen …`, on Airflow 3: the same commands, under Airflow's own."""

from __future__ import annotations

import argparse
import sys

from airflow.cli.cli_config import ActionCommand, Arg, GroupCommand

from airflow_provider_rentgen.cli.main import COMMANDS, main


class _EveryWord(Arg):
    """Leaves all that follows the command's name, `--help` too, to our parser."""

    def __init__(self) -> None:
        self.flags = ("words",)

    def add_to_parser(self, parser: argparse.ArgumentParser) -> None:
        parser.prefix_chars = "\0"
        parser._option_string_actions.clear()
        parser.add_argument(*self.flags, nargs=argparse.REMAINDER)


def commands() -> list[GroupCommand]:
    subcommands = [
        ActionCommand(name=name, help=summary, func=_run, args=[_EveryWord()]) for name, summary in COMMANDS.items()
    ]
    return [GroupCommand(name="rentgen", help="Lineage, rerun plans and recovery", subcommands=subcommands)]


def _run(arguments: argparse.Namespace) -> None:
    sys.exit(main([arguments.subcommand, *arguments.words]))
