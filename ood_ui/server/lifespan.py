"""What the server does as it starts and as it stops."""

import sys
import time
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from threading import Thread

import streamlit as st

from ood_core.base.errors import ExplorerError
from ood_core.base.folders import host_token
from ood_ui.hosting import TICKETS, Hosting
from ood_ui.server.admission import host_link, ticket
from ood_ui.study.sharing import is_published

# A picture changes threads several times, and by default waits 5 ms at each for a running page.
SWITCH_SECONDS = 0.001
SWEEP_SECONDS = 3600


def _load() -> None:
    """Open the first study while the first visitor's browser is still loading Streamlit."""
    from ood_core.judging.judge import Judge
    from ood_core.study.study import find_study
    from ood_ui.study import studies
    from ood_ui.study.studies import FIRST_JUDGE, FIRST_STUDY

    with suppress(ExplorerError):  # the page that needs the study will say what is wrong
        given = Hosting.current().studies
        study = studies.shared_study(given[0] if given else find_study(FIRST_STUDY))
        study.verdicts(None if given else Judge(FIRST_JUDGE))


def _sweep() -> None:
    from ood_ui.uploads.keeping import sweep

    while True:
        sweep()
        time.sleep(SWEEP_SECONDS)


def _greet() -> None:
    gains = "also shows the answers" if Hosting.current().hide_answers else "opens your studies"
    others = (
        "can read your studies, and change none" if is_published() else "sees none of your studies"
    )
    print(f"Your link, which {gains}: {host_link(host_token())}", flush=True)
    print(f"Keep it to yourself. Whoever comes without it {others}.", file=sys.stderr, flush=True)
    if not st.get_option("server.headless"):
        Thread(target=webbrowser.open, args=(host_link(ticket()),), daemon=True).start()


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    sys.setswitchinterval(SWITCH_SECONDS)
    if not TICKETS:  # or else `Study.show` has made one, and gives the link itself
        _greet()
    Thread(target=_load, daemon=True).start()
    Thread(target=_sweep, daemon=True).start()
    yield
    from ood_ui.study.workspaces import close_workspaces

    close_workspaces()
