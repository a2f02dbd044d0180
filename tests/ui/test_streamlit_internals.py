"""The two private interfaces that have no public equal. Pass these before widening the bound."""

from streamlit.testing.v1 import AppTest


def controls():
    import streamlit as st

    from ood_ui import url

    st.session_state["reported"] = url._reported({"sent", "never drawn"})
    st.checkbox("Sent", key="sent")


def test_streamlit_tells_which_widgets_the_browser_has_sent():
    app = AppTest.from_function(controls, default_timeout=120).run()
    assert app.session_state["reported"] == set()
    assert app.checkbox[0].check().run().session_state["reported"] == {"sent"}


def uploader():
    import streamlit as st
    from streamlit.runtime.scriptrunner import get_script_run_ctx

    from ood_ui.study.workspaces import inbox

    def in_memory():
        return sum(map(len, get_script_run_ctx().uploaded_file_mgr.file_storage.values()))

    def receive(uploads):
        st.session_state["received"] = uploads, in_memory()

    inbox("Table", ["csv"], "train", receive)
    st.session_state["left"] = in_memory()


def test_a_file_that_was_handed_on_leaves_streamlits_memory():
    app = AppTest.from_function(uploader, default_timeout=120).run()
    app.file_uploader[0].upload("a.csv", b"rows").run()
    assert app.session_state["received"] == ([("a.csv", b"rows")], 1)
    assert app.session_state["left"] == 0
