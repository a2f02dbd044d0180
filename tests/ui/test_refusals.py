"""Python, the command line and the pages each name their own control in a message."""

import ast
import pickle
import re
from pathlib import Path

import pytest
import typer.main

import ood_core
from ood_core.base.errors import ExplorerError, controls_in
from ood_ui.cli import app
from ood_ui.refusals import flag, for_page, for_terminal

CORE = Path(ood_core.__file__).parent


@pytest.mark.parametrize(
    ("fixes", "in_python", "in_terminal", "on_page"),
    [
        ("give ⟦classes⟧", "give `classes=`", "give --classes", "give “Classes, in order”"),
        ("⟦scale=False⟧", "`scale=False`", "--no-scale", "“Units: As they are”"),
        ("wait, or add ⟦per=a⟧", "wait, or add `per='a'`", "wait, or add --per a", "wait"),
        ("⟦pixel_range=-9,9⟧", "`pixel_range=(-9,9)`", "--pixel-range=-9,9", "ask"),
        ("⟦run=pack STUDY⟧", "ood_core.pack", "`ood-explorer pack STUDY`", "ask"),
        ("pick⟦as_in=a:b⟧", "pick, as in a:b", "pick, as in a:b", "pick"),
        ("drop --classes", "drop --classes", "drop --classes", "drop --classes"),  # a user's column
    ],
)
def test_each_names_its_own_control(fixes, in_python, in_terminal, on_page):
    error = pickle.loads(pickle.dumps(ExplorerError(f"No: {fixes}.")))  # as from a cluster
    assert str(error) == f"No: {in_python}."
    assert for_terminal(error.template) == f"No: {in_terminal}."
    assert for_page(error, instead="ask") == f"No: {on_page}."


def texts(paths):
    """Each text in those source files but the docstrings, with X for what is filled in."""
    for path in paths:
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        parts = [node.values for node in nodes if isinstance(node, ast.JoinedStr)]
        skipped = {part for each in parts for part in each}
        skipped |= {node.value for node in nodes if isinstance(node, ast.Expr)}
        parts += [[n] for n in nodes if isinstance(n, ast.Constant) and n not in skipped]
        for each in parts:
            yield "".join(str(p.value) if isinstance(p, ast.Constant) else "X" for p in each)


def test_the_core_spells_no_flag_and_each_field_is_one():
    commands = typer.main.get_command(app).commands
    flags = {name for each in commands.values() for it in each.params for name in it.opts}
    found = [text for text in texts(CORE.rglob("*.py")) if " " in text]
    assert not [text for text in found if re.search(r"(^| )--[a-z]", re.sub("⟦.*?⟧", "", text))]
    controls = {control for text in found for control in controls_in(text)}
    options = {it._replace(value="") for it in controls if it.name not in ("run", "as_in", "X")}
    assert len(options) > 20 and set(map(flag, options)) <= flags
    assert {it.value.split()[0] for it in controls if it.name == "run"} <= set(commands)


def test_every_message_on_the_way_from_tables_to_a_study_is_fit_for_the_page():
    paths = [path for path in CORE.glob("inputs/tables/*.py") if "metadata" not in path.name]
    paths += [CORE / "workflows/build/checks.py", CORE / "workflows/build/drafting.py"]
    found = [text for text in texts(paths) if text.endswith(".")]
    found = [text for text in found if not text.startswith("⟦metadata")]  # the page never sets it
    assert any("⟦classes⟧" in text for text in found)
    assert not [text for text in map(for_page, found) if re.search(r"--[a-z]|ood-explorer", text)]
