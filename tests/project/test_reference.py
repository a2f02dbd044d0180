"""The docstrings of the public names, and the page that is made of them."""

import doctest
import inspect
import shutil
from contextlib import chdir

import pytest

import ood_core
from tools.reference_page import PAGE, entries, public_objects, reference, sections

PUBLIC = public_objects()


def run_example(thing, names):
    example = doctest.DocTestParser().get_doctest(sections(thing)["Example"], names, "", None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    told = []
    assert example.examples
    assert not runner.run(example, out=told.append, clear_globs=False).failed, "".join(told)
    return example.globs


@pytest.fixture(scope="module")
def first_example(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("examples")):
        return folder, run_example(ood_core, {"__name__": "__main__"})


@pytest.mark.parametrize("name", PUBLIC)
def test_an_example_gives_what_it_shows(name, first_example, tmp_path):
    folder, names = first_example
    with chdir(shutil.copytree(folder, tmp_path / "copy")):
        run_example(PUBLIC[name], names | {"study": ood_core.open_study("mine")})


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_tells_of_each_parameter_or_of_real_attributes(name):
    thing, parts = PUBLIC[name], sections(PUBLIC[name])
    if "Attributes" in parts:
        code = "".join(inspect.getsource(kind) for kind in thing.__mro__ if "ood_" in repr(kind))
        has = {*dir(thing), *inspect.get_annotations(thing)}
        told = entries(parts["Attributes"])
        assert told and [key for key in told if key not in has and f"self.{key}" not in code] == []
    else:
        taken = [key for key in inspect.signature(thing).parameters if key != "self"]
        assert list(entries(parts["Args"])) == taken


def test_dir_lists_the_public_names():
    assert {"build", "Scorer", "Study"} < set(dir(ood_core)) < set(PUBLIC)


def test_the_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "Run `python -m tools.reference_page`."


def test_a_study_offers_just_its_documented_members():
    methods = [name.removeprefix("Study.") for name in PUBLIC if name.startswith("Study.")]
    documented = [*methods, *entries(sections(ood_core.Study)["Attributes"])]
    assert dir(ood_core.open_study("moons")) == sorted(documented)
