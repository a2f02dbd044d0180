"""The core words its fixes for the command line. This words them for a page."""

import re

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
_NAMED = CONTROLS | {"scale": f"Units: {UNITS[True]}", "no-scale": f"Units: {UNITS[False]}"}
_FLAG = re.compile(r"(?<![\w-])--([a-z][a-z-]*)(?: [A-Z]{3,}\b)?")
_OF_A_TERMINAL = re.compile(rf"{_FLAG.pattern}|`ood-explorer|NAME=SRC")
_NAMING_A_SHEET = re.compile(r"name one, as in .+\.xlsx:.+", re.IGNORECASE)


def for_page(message: object, instead: str = "only whoever runs this server can mend that") -> str:
    """Of `problem: fix, or fix.`, with controls in place of flags, and no fix that has none."""

    def control(flag: re.Match[str]) -> str:
        return f"“{_NAMED[flag[1]]}”" if flag[1] in _NAMED else flag[0]

    worded = _FLAG.sub(control, _NAMING_A_SHEET.sub("choose one.", str(message)))
    problem, colon, fixes = worded.rpartition(": ")
    if not colon or not _OF_A_TERMINAL.search(fixes):
        return worded
    kept = [fix for fix in fixes.rstrip(".").split(", or ") if not _OF_A_TERMINAL.search(fix)]
    return f"{problem}: {', or '.join(kept) or instead}."
