"""Whether so many people are using this server that costly extras should wait to be asked for."""

from secrets import token_hex
from threading import Lock

import streamlit as st
from cachetools import TTLCache

CROWD = 10  # sessions that have acted in the last `LATELY` seconds
LATELY = 15
_lock = Lock()
_active: TTLCache[str, None] = TTLCache(CROWD, LATELY)


def note_action() -> None:
    seat = st.session_state.setdefault("seat", token_hex(8))
    with _lock:
        _active[seat] = None


def is_crowded() -> bool:
    with _lock:
        return len(_active) >= CROWD
