"""A real sshd on loopback."""

import contextlib
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest


@contextlib.contextmanager
def serving_ssh(folder, environment):
    """A login gets `environment`, whose HOME is made. Gives the options for ssh."""
    program = shutil.which("sshd") or shutil.which("sshd", path="/usr/sbin") or pytest.skip("needs sshd")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    Path(environment["HOME"]).mkdir()
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": folder / "host",
        "AuthorizedKeysFile": folder / "user.pub",
        "PidFile": "none",
        "StrictModes": "no",
        "PasswordAuthentication": "no",
        "SetEnv": " ".join(f'"{name}={value}"' for name, value in environment.items()),
    }
    (folder / "config").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    with subprocess.Popen([program, "-D", "-f", folder / "config"]) as server:
        try:
            while server.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
                time.sleep(0.05)
            assert server.poll() is None, "sshd did not start. As root, it needs the folder /run/sshd."
            options = (f"Port={port}", f"IdentityFile={folder}/user", f"UserKnownHostsFile={folder}/known")
            yield [word for option in (*options, "BatchMode=yes") for word in ("-o", option)]
        finally:
            server.terminate()
