"""A real Redis server on loopback."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

PASSWORD = "s3cret-glaze"


@contextmanager
def redis_server(folder):
    """Gives the URL of a new server that needs a password and saves nothing."""
    if not (program := shutil.which("redis-server")):
        pytest.skip("redis-server is not installed")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--bind", "127.0.0.1", "--port", str(port), "--requirepass", PASSWORD, "--save", ""]
    with subprocess.Popen([program, *options], cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            assert any(b"Ready to accept" in line for line in server.stdout), "Redis did not start"
            yield f"redis://:{PASSWORD}@127.0.0.1:{port}/0"
        finally:
            server.terminate()
