import json
import os
import shutil
import subprocess
import sys
from pathlib import Path


def test_the_demo_passes_from_a_wheel(tmp_path):
    junk = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__")
    source = shutil.copytree(Path(__file__).parent.parent, tmp_path / "source", ignore=junk)
    python = [sys.executable, "-P"]
    subprocess.run([*python, "-m", "build", "--no-isolation", source], check=True)
    site = tmp_path / "site"
    shutil.unpack_archive(next((source / "dist").glob("*.whl")), site, "zip")
    program = f"import spikec.cli as c; assert c.__file__.startswith({str(site)!r}); c.main()"
    demo = subprocess.run(
        [*python, "-c", program, "demo", "--json"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        stdout=subprocess.PIPE,
        check=True,
    )
    checks = json.loads(demo.stdout)["verifications"]
    assert [(each["board"], each["cases"], each["mismatches"]) for each in checks] == [
        ("nucleo_f411re", 40, 0),
        ("uno", 40, 0),
    ]
