"""Text for the pages: the users' kept as text, and our own read from Markdown files."""

import re
import shlex
import sys
from importlib.resources import files


def plain(text: object) -> str:
    """For anything that Streamlit reads as Markdown, which includes labels and options."""
    escaped = re.sub(r"([\\`*_{}\[\]<>()#+\-!|~$&:@])", r"\\\1", " ".join(str(text).split()))
    # Links, emoji and icons are found after unescaping, so a word joiner has to break them up.
    return re.sub(r"(\\[:@]|www)(?=\S)", "\\1\u2060", escaped)


def command_line(words: list[str]) -> str:
    """Quoted for this computer's shell. Windows' cmd takes a single quote for a letter."""
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(w if re.fullmatch(r"[\w.:\\/-]+", w) else f'"{w}"' for w in words)


def shortened(text: str, most: int) -> str:
    """On one line, with an ellipsis where it is cut."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[:most].rstrip()}…"


def with_and(words: list[str]) -> str:
    """Such as `a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def markdown_table(lines: list[list[str]]) -> str:
    """The second line holds each column's rule, such as `---`."""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def passage(view: str, name: str, **facts: object) -> str:
    """A file of `views/<view>/text/`, with any `facts` put in its `{fields}`."""
    text = files("ood_ui").joinpath("views", view, "text", f"{name}.md").read_text(encoding="utf-8")
    return text.format(**facts) if facts else text
