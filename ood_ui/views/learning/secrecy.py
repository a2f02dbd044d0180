"""Whether this visitor may see solutions."""

from ood_ui.hosting import Hosting
from ood_ui.study.sharing import is_host


def is_teacher() -> bool:
    """Whether this browser is shown what others are not."""
    return Hosting.current().hide_answers and is_host()


def answers_are_hidden() -> bool:
    return Hosting.current().hide_answers and not is_host()
