"""Real servers on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


class ChromaServer:
    """`chroma run`, which can be stopped and started again on the same port and data."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()

    def start(self):
        command = [Path(sys.executable).with_name("chroma"), "run", "--path", self.folder]
        self.process = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(self.port)], stdout=subprocess.DEVNULL
        )
        for _ in range(1200):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            assert self.process.poll() is None, "chroma run ended"
            time.sleep(0.05)
        self.stop()
        raise TimeoutError("chroma run did not start")

    def stop(self):
        self.process.kill()
        self.process.wait()


def chroma_client(port):
    import chromadb

    settings = chromadb.Settings(anonymized_telemetry=False)
    return chromadb.HttpClient("127.0.0.1", port, settings=settings)


@pytest.fixture(scope="session")
def chroma_server(tmp_path_factory):
    server = ChromaServer(tmp_path_factory.mktemp("chroma"))
    server.start()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def postgres_url():
    """The URL of an empty PostgreSQL database."""
    debian = map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
    initdb = shutil.which("initdb", path=os.pathsep.join([*debian, os.environ["PATH"]]))
    if initdb is None:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    port = free_port()
    # Not under pytest's own temporary folder, which only its owner may enter.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "octopus", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            yield f"postgresql://octopus@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-w", "-m", "immediate")
