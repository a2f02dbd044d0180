"""What is imported is declared, and heavy libraries wait. `.importlinter` holds the layers."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]


def imported(*patterns):
    """Every dotted name that those files import, wherever in them."""
    names = set()
    for path in (path for pattern in patterns for path in ROOT.glob(pattern)):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                names |= {f"{node.module}.{alias.name}" for alias in node.names}
    assert names
    return names


def packages(*patterns):
    return {name.partition(".")[0] for name in imported(*patterns)}


def test_the_source_imports_no_page_test_or_script():
    assert not packages("pages/*.py", "ood_*/**/*.py") & {
        "app",
        "pages",
        "tests",
        "benchmarks",
        "tools",
    }


def test_the_core_has_at_most_ten_loose_modules():
    assert len(list(ROOT.glob("ood_core/*.py"))) <= 10


def test_every_library_that_the_source_imports_is_declared_and_pinned():
    def plain(name):
        return re.sub(r"[-_.]+", "-", name).lower()

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = [*project["dependencies"], *project["optional-dependencies"]["ray"]]
    declared = {plain(each.name): each for each in map(Requirement, wanted)}
    pinned = "".join(path.read_text() for path in ROOT.glob("requirements*.txt"))
    pins = dict(re.findall(r"^([\w.-]+)\S*==(\S+)$", pinned, re.M))
    used = packages("app.py", "pages/*.py", "ood_*/**/*.py") - {"ood_core", "ood_ui"}
    used.add("defusedxml")  # openpyxl parses with it where it is installed
    used.add("onnxscript")  # torch exports with it
    homes = packages_distributions()
    assert {plain(homes[name][0]) for name in used - sys.stdlib_module_names} == set(declared)
    assert [name for name, wanted in declared.items() if pins[name] not in wanted.specifier] == []


def test_the_registry_and_a_shipped_study_open_without_the_heavy_libraries():
    script = (
        "import sys, ood_core, ood_core.detectors.indicators, ood_core.shipped.downloading;"
        "import ood_ui.cli;"
        "study = ood_core.open_study('cifar10');"
        "ood_core.report(study), ood_core.export(study), study.neighbourhoods;"
        "print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "pyarrow" in loaded
    assert not loaded & {"torch", "umap", "numba", "sklearn", "annoy", "streamlit", "plotly"}
