"""Whom this server is for, and what the browser on this page may see and do."""

import streamlit as st

from ood_ui.hosting import Hosting, has_token

LOOPBACK = ("127.0.0.1", "localhost", "::1")
WHERE_THE_LINK_IS = (
    "If you started this server, open the link that it printed in the terminal, or that "
    "`study.show()` gave."
)
_TOKEN_FORM = """<form style="display:flex;gap:0.5rem">
<input name="token" type="password" aria-label="The link, or its token" required
  placeholder="Or paste that link here" style="flex:1;min-width:0"><button>Open</button></form>"""


def is_local() -> bool:
    """Whether it is meant for this computer alone. One behind a proxy listens on loopback too."""
    is_proxied = Hosting.current().shared or st.get_option("server.baseUrlPath")
    return st.get_option("server.address") in LOOPBACK and not is_proxied


def is_published() -> bool:
    """Whether visitors may read the host's studies."""
    return Hosting.current().published or not is_local()


def is_host() -> bool:
    """Whether this browser has opened the host's link. Any other is a visitor's."""
    if st.context.headers:  # a session has none while its connection is down
        st.session_state["is_host"] = has_token(st.context.cookies)
    return bool(st.session_state.get("is_host"))


def may_write() -> bool:
    """Into the host's studies and data folder."""
    return is_host() and not Hosting.current().read_only


def offer_sign_in() -> None:
    """For a visitor who may be the host, under another name or in another browser."""
    if not is_host():
        with st.popover("You are a visitor here", icon=":material/key:", type="tertiary"):
            st.markdown(WHERE_THE_LINK_IS)
            st.html(_TOKEN_FORM)


def is_teacher() -> bool:
    """Whether this browser is shown what others are not."""
    return Hosting.current().hide_answers and is_host()


def answers_are_hidden() -> bool:
    return Hosting.current().hide_answers and not is_host()
