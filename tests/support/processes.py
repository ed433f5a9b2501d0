"""Processes that skip seconds of imports, by forking from a parent that has done them."""

import json
import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

import pytest

_WARM_PARENT = Path(__file__).with_name("warm_parent.py")


def worker_processes():
    """A multiprocessing context. Its parent has done the imports, and has started no thread."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.support.worker_imports"])
    return context


@pytest.fixture(scope="session")
def run_script(tmp_path_factory):
    """Runs a Python file in a process of its own, and gives a `CompletedProcess` with text.

    Our own package is imported afresh. To test what gets imported, use `subprocess`.
    """
    folder = tmp_path_factory.mktemp("streams")
    streams = [folder / name for name in ("stdin", "stdout", "stderr")]
    command = [sys.executable, "-P", "-X", "utf8", _WARM_PARENT, *streams]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

    def run(*arguments, stdin="", cwd=None, env=None):
        streams[0].write_text(stdin, "utf-8")
        request = {"argv": arguments, "cwd": cwd or Path.cwd(), "env": env or dict(os.environ)}
        print(json.dumps(request, default=str), file=parent.stdin, flush=True)
        code = int(parent.stdout.readline())
        stdout, stderr = (path.read_text("utf-8") for path in streams[1:])
        return subprocess.CompletedProcess(arguments, code, stdout, stderr)

    with subprocess.Popen(command, **pipes) as parent:
        yield run
