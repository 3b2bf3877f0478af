"""Runs each page's sh and python blocks, and compiles its c blocks, in order in one folder."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(sh|python|c)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for language, code in BLOCK.findall(page.read_text()):
        includes = [f"-I{folder}" for folder in tmp_path.glob("*/lib/*")]
        command = {
            "sh": ["bash", "-e", "-c", code],
            "python": [sys.executable, "-c", code],
            "c": ["gcc", "-Wall", "-Werror", "-fsyntax-only", *includes, "-x", "c", "-"],
        }[language]
        subprocess.run(command, input=code.encode(), cwd=tmp_path, env=environment, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    targets = [(page.parent / file if file else page, heading) for file, heading in links]
    assert [(path, heading) for path, heading in targets if heading not in places_in(path)] == []


def places_in(path):
    """What may follow the # of a link to it."""
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings)}
