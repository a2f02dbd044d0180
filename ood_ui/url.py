"""The URL holds the whole view.

The session keeps its own copy, since a quick second click carries the address from before the
first. Pages `read` from it, and callbacks `write` to it.
"""

import html
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import urlencode
from zlib import crc32

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.scriptrunner import get_script_run_ctx

from ood_core.base.errors import ExplorerError
from ood_ui.hosting import ASSETS

Value = TypeVar("Value")


@dataclass
class _Controls:
    """Which widgets the browser surely holds.

    Streamlit sends a widget's value only in a run that assigns it, and a widget that is new to the
    browser otherwise starts at its default. Assigning in every run would wipe what is being typed.
    """

    held: set[str] = field(default_factory=set)
    drawn: dict[str, object] = field(default_factory=dict)  # in this run, with their values


@dataclass
class _Address:
    page: str | None = None
    held: dict[str, str] = field(default_factory=dict)
    shown: dict[str, str] = field(default_factory=dict)  # what the browser was last told
    left: dict[str, dict[str, str]] = field(default_factory=dict)  # by group of pages
    restored: bool = False  # from `left`, and the browser has yet to send it back
    arrived: bool = False  # in this very run
    refused: list[str] = field(default_factory=list)
    notice: DeltaGenerator | None = None
    script: DeltaGenerator | None = None
    controls: _Controls = field(default_factory=_Controls)


def _address() -> _Address:
    address: _Address = st.session_state.setdefault("url", _Address())
    return address


def begin(page: str, group: str) -> None:
    """Take in the browser's address. A bare one returns to where that group was left."""
    address, incoming = _address(), st.query_params.to_dict()
    address.restored = not incoming and (page != address.page or address.restored)
    address.arrived = address.restored and page != address.page
    address.refused, address.notice, address.script = [], st.empty(), st.empty()
    if address.restored:
        address.held = address.left.get(group, {})
        address.shown = dict(address.held)
        if address.held:
            _show_in_place(address, page)
    elif page != address.page or incoming != address.shown:
        address.held, address.shown = dict(incoming), incoming
    # A run that was stopped may have taken widgets away, and may not have delivered its own.
    kept = address.controls.held & address.controls.drawn.keys() if page == address.page else set()
    address.page, address.left[group] = page, address.held
    address.controls = _Controls(_reported(kept))


def _reported(keys: set[str]) -> set[str]:
    """Those that the browser sent: none in a popover that was never opened, or still loading."""
    context = get_script_run_ctx()
    ids = [state.id for state in context.session_state.get_widget_states()] if context else []
    return {key for key in keys if any(each.endswith(f"-{key}") for each in ids)}


def run_script(name: str, place: DeltaGenerator | None = None, **facts: object) -> None:
    """One of the assets, which finds `facts` in its `dataset`. It runs again when they change."""
    code = (ASSETS / name).read_text(encoding="utf-8")
    data = "".join(f' data-{fact}="{html.escape(str(value))}"' for fact, value in facts.items())
    markup = f'<div class="unseen"><script{data}>{code}</script></div>'
    (place or st).html(markup, unsafe_allow_javascript=True)


def _show_in_place(address: _Address, page: str | None) -> None:
    if address.script:
        run_script("replace_address.js", address.script, page=page, query=urlencode(address.held))


def end() -> None:
    """Note that the page has been drawn to its end."""
    controls = _address().controls
    # A slider whose range has changed is a new widget under its old key, back at its default.
    reset = {
        key
        for key in controls.held
        if key in controls.drawn and st.session_state.get(key) != controls.drawn[key]
    }
    controls.held = controls.held - reset if reset else set(controls.drawn)
    if reset:
        st.rerun()


def forget(*groups: str) -> None:
    """Make those groups of pages open on their defaults again."""
    for group in groups:
        _address().left.pop(group, None)


def _show(address: _Address) -> None:
    address.shown, address.restored = dict(address.held), False
    if address.shown != st.query_params.to_dict():
        st.query_params.from_dict(address.shown)


def encoded(parameters: Mapping[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in parameters.items() if value is not None}


def current() -> dict[str, str]:
    return dict(_address().held)


def left_on(group: str) -> dict[str, str]:
    """The view on which another group of pages was left."""
    return dict(_address().left.get(group, {}))


def is_restored() -> bool:
    """Whether the menu has just led here, with the view that another page was left on."""
    return _address().arrived


def raw(name: str) -> str | None:
    return _address().held.get(name)


def hold(**changes: object) -> None:
    """Change the view but not yet the address bar, which a drag would flood. None removes."""
    held = _address().held
    for name in changes:
        held.pop(name, None)
    held.update(encoded(changes))


def write(**changes: object) -> None:
    """Change the view and the address bar. None removes a parameter."""
    hold(**changes)
    _show(_address())


def rerun() -> None:
    """For a fragment on a timer, whose tick may carry the address from before a change."""
    _show(_address())
    st.rerun()


def correct(**changes: object) -> None:
    """`write`, for a change that the page makes unasked: it adds no step for Back to stumble on."""
    hold(**changes)
    _show_in_place(address := _address(), address.page)


def refuse(name: str) -> None:
    """Drop a parameter that cannot be used, and say so."""
    address = _address()
    address.refused.append(name)
    correct(**{name: None})
    if address.notice:
        address.notice.warning(
            f"Part of this link is stale or mangled ({', '.join(address.refused)}), "
            "so the default stands in for it.",
            icon=":material/link_off:",
        )


def read(name: str, parse: Callable[[str], Value], default: Value) -> Value:
    """`parse` refuses with ValueError, LookupError or ExplorerError."""
    if (text := raw(name)) is None:
        return default
    try:
        return parse(text)
    except (ValueError, LookupError, ExplorerError):
        refuse(name)
        return default


def one_of(options: Iterable[Value]) -> Callable[[str], Value]:
    return {str(option): option for option in options}.__getitem__


def choice(name: str, options: Iterable[Value], default: Value) -> Value:
    return read(name, one_of(options), default)


def is_on(name: str) -> bool:
    return choice(name, (0, 1), 0) == 1


def among(name: str, options: Collection[str], default: str) -> str:
    """`choice`, where the value may be of another study or view, which is no fault of the link."""
    return text if (text := raw(name)) is not None and text in options else default


def bounded(text: str, low: float = -math.inf, high: float = math.inf) -> float:
    if not (math.isfinite(value := float(text)) and low <= value <= high):
        raise ValueError(text)
    return value


def number(name: str, low: float, high: float, default: float) -> float:
    return read(name, lambda text: bounded(text, low, high), default)


def integer(name: str, low: int, high: int, default: int) -> int:
    return read(name, lambda text: range(low, high + 1).index(int(text)) + low, default)


def control(key: str, value: object, changed: Callable[[Any], None]) -> dict[str, Any]:
    """Arguments that make a widget show `value`, and call `changed` with each new one."""
    controls = _address().controls
    if key not in controls.held or key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
        controls.held.discard(key)
    controls.drawn[key] = value
    return {"key": key, "on_change": lambda: changed(st.session_state[key])}


def typed(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A control's arguments for a number box, which when emptied goes back to what it showed."""
    return {**arguments, "value": st.session_state[arguments["key"]]}


def _writing(name: str, also: Mapping[str, object]) -> Callable[[Any], None]:
    return lambda new: write(**{name: None if new == "" else new}, **also)


def bound(name: str, value: object, **also: object) -> dict[str, Any]:
    """The same for a widget that stands for one parameter. `also` is written with it."""
    return control(f"url.{name}", value, _writing(name, also))


def options(name: str, titles: Mapping[Any, str], value: object, **also: object) -> dict[str, Any]:
    """`bound`, for a widget that offers some values under their titles."""
    # A widget reports the title that was chosen, so each wording needs a widget of its own.
    key = f"url.{name}.{crc32(repr([*titles.values()]).encode())}"
    offered = {"options": list(titles), "format_func": titles.__getitem__}
    return offered | control(key, value, _writing(name, also))
