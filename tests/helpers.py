import os
import subprocess
import sys

from spikec.compiler import model_file


def cli(*arguments, **environment):
    command = [sys.executable, "-P", "-m", "spikec", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def run(*command, **options):
    """Output of a command that must succeed without a word on stderr."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


def saved(model, folder, name="model"):
    model_file.save(model, folder / f"{name}.onnx")
    return folder / f"{name}.onnx"


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))
