"""The `ood-explorer` command. Each command imports what it needs when it runs."""

import io
import logging
import os
import signal
import sys
from collections.abc import Callable
from copy import copy

import typer

from ood_core.base.errors import ExplorerError, naming_what_is_missing
from ood_core.version import VERSION
from ood_ui.cli import (
    building,
    choosing,
    improving,
    making,
    marking,
    options,
    reading,
    scoring,
    serving,
    stressing,
)
from ood_ui.cli.terminal import CommandsBySteps, FlagsBySections, LogFormat
from ood_ui.refusals import for_terminal

app = typer.Typer(
    help="See which out-of-distribution inputs each detector catches, which it misses, and why. "
    "With no command, it serves the app. --version prints the version.",
    cls=CommandsBySteps,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.callback()(lambda: None)  # so that it stays a group, even of one command
STEPS: dict[str, tuple[Callable[..., None], ...]] = {
    "1. Make a study": (building.build, building.calibrate, building.add),
    "2. See what each detector catches": (
        serving.serve,
        stressing.stress,
        reading.report,
        reading.export,
    ),
    "3. Choose and improve the judge": (choosing.choose, improving.improve, improving.compare),
    "4. Judge new rows": (scoring.score, scoring.monitor, scoring.pack),
    "Reproduce the paper": (making.download, making.train, making.rebuild),
    "Teach": (marking.mark,),
}
COMMANDS = [command for commands in STEPS.values() for command in commands]
for step, commands in STEPS.items():
    for command in commands:
        kind = FlagsBySections if command is building.build else None
        app.command(command.__name__, cls=kind, rich_help_panel=step)(command)


def _run(arguments: list[str]) -> None:
    """Typer would read the signature of every command, so it is shown only the one."""
    named = [it for it in app.registered_commands if it.name == arguments[0]]
    shown = copy(app)
    shown.registered_commands = named or app.registered_commands
    shown(arguments, prog_name="ood-explorer")


def main() -> None:
    arguments = building.spread_lists(options.with_ray_address(sys.argv[1:]))
    if arguments == ["--version"]:
        print(f"ood-explorer {VERSION}")
        return
    known = {"-h", "--help", *(command.__name__ for command in COMMANDS)}
    if not arguments or arguments[0] not in known:
        arguments.insert(0, "serve")
    if arguments[0] != "serve":  # so that `kill` leaves as little behind as Ctrl-C
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows redirects it in a narrow code page
        sys.stdout.reconfigure(errors="backslashreplace")
    # Or pydantic reads every installed package's metadata, to look for some.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    handler = logging.StreamHandler()
    handler.setFormatter(LogFormat())
    logging.basicConfig(handlers=[handler])
    try:
        with naming_what_is_missing():
            _run(arguments)
    except ExplorerError as error:
        sys.exit(for_terminal(error.template))
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        sys.exit(f"{error.strerror or error}{where}: put that right, then run the command again.")
