"""Remarks, on standard error."""

import logging
import sys

from ood_ui.refusals import for_terminal


class LogFormat(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return for_terminal(getattr(record, "template", None) or super().format(record))


def say(text: str) -> None:
    print(for_terminal(text), file=sys.stderr, flush=True)
