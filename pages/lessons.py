"""Ten short lessons. Each asks for a prediction, lets you try it, and explains the result."""

import streamlit as st

from ood_ui import navigation, url
from ood_ui.views.learning import asking, course

number = url.integer("lesson", 1, len(course.LESSONS), 1)
with st.spinner("Preparing the lesson"):
    lesson = course.open_lesson(number)

asking.heading(lesson.text.title, "lesson", number, course.TOPICS, course.PARTS)
is_wordy = navigation.presenting() and asking.is_explained() and not course.shows_postscript(lesson)
shares = [2, 3] if is_wordy else [2, 1]
pictures, words = st.container(key="lesson").columns(shares, gap="medium")
if navigation.presenting():
    with pictures:
        course.presented_plot(lesson)
    with words:
        course.presented_story(lesson)
else:
    with pictures:
        course.pictures(lesson)
    with words:
        course.story(lesson, number)
