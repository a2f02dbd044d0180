"""How the pages and the command line name the controls in the core's messages."""

from ood_core.base.errors import Control, ExplorerError, controls_in, filled

# Each is a field of `BuildOptions`, and so a flag, with the title of its control on Your data.
CONTROLS = {
    "label": "Label column",
    "id": "Id column",
    "group": "Group column",
    "features": "Feature columns",
    "meta": "Metadata columns",
    "ignore": "Ignored columns",
    "classes": "Classes, in order",
    "scale": "Units",
}
UNITS = {None: "Automatic", True: "Standardise", False: "As they are"}


def _title(control: Control) -> str | None:
    """None if no page has such a control."""
    if control.name == "as_in":
        return ""
    title = (CONTROLS | {"every": "Every"}).get(control.name)
    if control.name == "scale" and control.value:
        title = f"{title}: {UNITS[control.value == 'True']}"
    return title and f"“{title}”"


def for_page(message: object, instead: str = "only whoever runs this server can mend that") -> str:
    """An error or its template, less any fix for which the pages have no control."""
    template = message.template if isinstance(message, ExplorerError) else str(message)
    problem, colon, rest = template.rpartition(": ")
    fixes = rest.rstrip(".").split(", or ")
    kept = [fix for fix in fixes if None not in map(_title, controls_in(fix))]
    if colon and kept != fixes:
        template = f"{problem}: {', or '.join(kept) or instead}."
    return filled(template, lambda it: flag(it) if (title := _title(it)) is None else title)


def flag(control: Control) -> str:
    name, value = control.name.replace("_", "-"), control.value
    if control.name in ("run", "as_in"):
        return f"`ood-explorer {value}`" if name == "run" else f", as in {value}"
    if value in ("", "True", "False"):
        return f"--no-{name}" if value == "False" else f"--{name}"
    return f"--{name}{'=' if value.startswith('-') else ' '}{value}"


def for_terminal(template: str) -> str:
    return filled(template, flag)
