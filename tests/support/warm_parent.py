"""Imports the slow libraries once, and forks for each script that it is asked to run.

Usage: warm_parent.py STDIN STDOUT STDERR, the files that a script gets as its streams.
It reads one JSON request a line, and answers with the script's exit code.
"""

import gc
import json
import os
import runpy
import signal
import sys
from importlib import import_module
from pathlib import Path

LIBRARIES = ["bm25s", "chromadb.api.rust", "langchain.agents", "langchain_openai", "mcp"]
TIMEOUT_SECONDS = 300


def serve():
    """Returns only in a child, with its request."""
    for line in sys.stdin:
        child = os.fork()
        if not child:
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    os._exit(0)


def run(argv, cwd, env):
    signal.alarm(TIMEOUT_SECONDS)
    for number, (path, mode) in enumerate(zip(sys.argv[1:], "rww", strict=True)):
        with Path(path).open(mode) as stream:
            os.dup2(stream.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = argv
    sys.path.insert(0, str(Path(argv[0]).parent))
    runpy.run_path(argv[0], run_name="__main__")


gc.disable()
for library in LIBRARIES:
    import_module(library)
gc.freeze()
gc.enable()
# The child ends as any script does, through its exit hooks and destructors.
run(**serve())
