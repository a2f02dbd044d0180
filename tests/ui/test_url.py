from streamlit.testing.v1 import AppTest


def page():
    import streamlit as st

    from ood_ui import url

    url.begin(st.session_state.get("page", "one"), "group")
    if not st.session_state.get("presenting"):
        st.slider("Size", 0, st.session_state.get("most", 10), **url.bound("size", 7))
        url.end()


def batches():
    import streamlit as st

    from ood_ui import url

    url.begin("one", "group")
    titles = {"": "All", "may": st.session_state.get("title", "May")}
    st.selectbox("Batch", **url.options("batch", titles, url.choice("batch", titles, "")))
    url.end()


def test_a_choice_outlasts_its_title_and_leaves_the_address_when_emptied():
    app = AppTest.from_function(batches, default_timeout=120).run()
    before = app.selectbox[0].set_value("may").run().selectbox[0]
    app.session_state["title"] = "May (alarm)"
    after = app.run().selectbox[0]
    # The browser would send the old title, which no option has now.
    assert after.id != before.id and after.value == "may" and "batch" in app.query_params
    assert "batch" not in after.set_value("").run().query_params


def test_a_control_is_sent_its_value_just_when_the_browser_may_lack_it():
    app = AppTest.from_function(page, default_timeout=120)

    def sent(**state):
        for name, value in state.items():
            app.session_state[name] = value
        slider = app.run().slider[0]
        assert slider.value == 7
        return slider.proto.set_value

    assert sent() and not sent()  # sending it again would wipe what is being typed
    assert sent(page="two") and not sent()
    assert sent(most=20) and not sent()
    app.session_state["presenting"] = True
    app.run()
    assert sent(presenting=False)
