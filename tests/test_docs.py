"""Runs each page's sh and python blocks, and compiles its c blocks, in order in one folder."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from spikec.commands.demonstration import bundled_data

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(sh|python|c)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path):
    for split in ("train", "test"):
        shutil.copy(bundled_data("BasicMotions", split.upper()), tmp_path / f"{split}.ts")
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
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
