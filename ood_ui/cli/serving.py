"""The command that serves the app."""

import os
import runpy
import socket
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ood_core.base.errors import ExplorerError
from ood_core.base.folders import TOKEN_VARIABLE
from ood_ui.cli.terminal import say
from ood_ui.hosting import SITE, TICKETS, Hosting


def _check_address(host: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise ExplorerError(
            f"Cannot listen on {host}, port {port}: choose another --port or --host."
        ) from error


def serve(
    studies: Annotated[
        list[str] | None,
        Argument(
            metavar="[STUDY]...",
            help="Studies, or folders of studies, to offer beside the shipped ones. "
            "The first opens first.",
        ),
    ] = None,
    port: Annotated[
        int | None, Option(min=1, max=65535, help="Default: the first free one from 8501.")
    ] = None,
    host: Annotated[
        str | None,
        Option(
            help="Let all who reach this address read your studies. "
            "0.0.0.0 lets other computers in."
        ),
    ] = None,
    base_path: Annotated[str, Option(help="The sub-path under which a proxy serves it.")] = "",
    read_only: Annotated[
        bool, Option("--read-only", help="Switch off uploads, downloads and saving into studies.")
    ] = False,
    browser: Annotated[bool, Option(help="Open the app in a browser.")] = True,
    shared: Annotated[
        bool,
        Option("--shared", help="Let visitors read your studies through a proxy or a tunnel."),
    ] = False,
    hide_answers: Annotated[
        bool,
        Option(
            "--hide-answers",
            help="Withhold the solutions to lessons and exercises, except from your own link, "
            "which is printed. The seed decides the answers, so this deters and no more.",
        ),
    ] = False,
) -> None:
    """Open the app. The link that is printed is yours: any other browser is a visitor's."""
    import_module("streamlit")  # an install without it says so before a link is printed
    folders: list[Path] = []
    if studies:
        from ood_core.study.study import find_studies, open_study

        folders = [open_study(folder).folder for name in studies for folder in find_studies(name)]
    address, base_path = host or "127.0.0.1", base_path.strip("/")
    _check_address(address, port or 0)
    hosting = Hosting(tuple(folders), read_only, shared, bool(host), hide_answers)
    os.environ.update(hosting.environment())
    if hide_answers:
        say(
            "The seed decides each answer, so a student who runs this app can look it up. "
            "Hiding them deters, and no more."
        )
    options = {"address": address, "baseUrlPath": base_path}
    if port:
        options["port"] = str(port)
    if not browser:
        options["headless"] = "true"
    flags = [f"--server.{name}={value}" for name, value in options.items()]
    if not (host or shared or base_path):  # Streamlit prints the address that visitors use
        flags.append("--logger.hideWelcomeMessage=true")
    sys.argv = ["streamlit", "run", str(SITE / "app.py"), *flags]
    runpy.run_module("streamlit", run_name="__main__")


def serve_quietly(
    study: str, port: int, token: str, ticket: str, live: bytes, search_path: list[str]
) -> None:
    """For `Study.show`, which gives the address itself."""
    from ood_core.study.showing import receive

    receive(Path(study), live, search_path)
    os.environ[TOKEN_VARIABLE] = token
    TICKETS.add(ticket)
    serve([study], port, browser=False)
