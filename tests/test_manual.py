"""The command line and the Python API agree, and their pages have all of both."""

import dataclasses
import inspect
import re
from pathlib import Path

import pytest
import typer

import spikec
import spikec.training
from spikec.cli import app
from spikec.commands.kinds import kind_named
from spikec.commands.reading import LAYOUTS
from spikec.commands.reporting import Report

DOCS = Path(__file__).parent.parent / "docs"
COMMANDS = typer.main.get_command(app).commands
PYTHON_PAGE = " ".join((DOCS / "python-api.md").read_text("utf-8").split())


def defaults(function):
    return {name: each.default for name, each in inspect.signature(function).parameters.items()}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_its_functions_options_and_its_section_names_them(name):
    command = COMMANDS[name]
    taken = defaults(getattr(spikec, command.callback.__name__))
    taken.pop("show", None)
    assert defaults(command.callback) == taken | {"as_json": False}
    page = (DOCS / "commands.md").read_text("utf-8")
    section = page.partition(f"\n### {name}\n")[2].partition("\n#")[0]
    assert f"`spikec {name}" in section
    named = {"--json", *re.findall(r"(?<![\w-])--?[a-z][\w-]*", section)}
    options = [{*each.opts, *each.secondary_opts} for each in command.params]
    assert [each for each in options if min(each).startswith("-") and not each & named] == []


@pytest.mark.parametrize("package", [spikec, spikec.training], ids=lambda each: each.__name__)
def test_the_python_page_has_every_signature_and_error(package):
    for name in package.__all__:
        thing = getattr(package, name)
        if inspect.isclass(thing) and issubclass(thing, Exception):
            assert f"| `{name}` | `{thing.__base__.__name__}` |" in PYTHON_PAGE
            continue
        given = inspect.signature(thing).parameters.values()
        plain = inspect.Signature([each.replace(annotation=each.empty) for each in given])
        signature = str(plain).replace("'", '"').replace(repr(print), "print")
        assert f" {name}{signature}" in PYTHON_PAGE


def test_the_python_page_has_every_field_of_a_result():
    for name in spikec.__all__:
        getattr(spikec, name)
    for kind in LAYOUTS:
        kind_named(kind)
    results = [Report]
    for result in results:
        results += result.__subclasses__()
    fields = {field.name for result in results for field in dataclasses.fields(result)}
    assert "cost_worst_spike" in fields
    assert fields - set(re.findall(r"`(\w+)`", PYTHON_PAGE.partition("## Results")[2])) == set()
