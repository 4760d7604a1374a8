"""Reaching a board over ssh."""

from __future__ import annotations

import argparse
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from typing import IO

from edge.core.errors import UserError
from edge.system.places import NOT_RESTARTED

SSH_FAILED, NOT_FOUND = 255, 127
IDENTIFY = "cat /proc/device-tree/compatible /etc/nv_tegra_release 2>/dev/null; true"
# Not in /tmp, which may be in memory and small. Only standard error is shown, so all goes there.
INSTALL = """set -e
mkdir -p "$HOME/.cache"
folder=$(mktemp -d "$HOME/.cache/smobilenet-bundle.XXXXXX")
trap 'rm -rf "$folder"' EXIT
trap 'exit 1' HUP INT PIPE TERM
tar -xzmf - -C "$folder"
sh "$folder"/*/install.sh >&2
"""


def add_remote(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    text = "as you would give it to ssh" + " (default: this board)" * optional
    parser.add_argument("host", nargs="?" if optional else None, metavar="USER@HOST", help=text)
    parser.add_argument(
        "-o", dest="options", action="append", default=[], metavar="OPTION", help="for ssh, such as Port=2222"
    )


class Remote:
    def __init__(self, host: str, options: Sequence[str]) -> None:
        if shutil.which("ssh") is None:
            raise UserError(
                "There is no `ssh` here. Install OpenSSH, or copy `smobilenet bundle`'s file over."
            )
        self._host = host
        self._ssh = ["ssh", *(word for option in options for word in ("-o", option))]
        self._ssh += ["-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=15", "--", host]

    def _run(
        self, script: str, content: bytes = b"", into: IO[bytes] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        command = [*self._ssh, f"sh -c {shlex.quote(script)}"]
        done = subprocess.run(command, input=content, stdout=into or subprocess.PIPE)
        if done.returncode == SSH_FAILED:
            raise UserError(
                f"The connection to {self._host} failed; ssh's message is above. Check that "
                f"`ssh {self._host}` works. Any earlier install is as it was."
            )
        return done

    def board(self) -> str:
        answer = self._run(IDENTIFY).stdout
        if b"nvidia,tegra" in answer or b"(release), REVISION" in answer:
            return "jetson"
        if b"raspberrypi" in answer:
            return "pi"
        raise UserError(f"{self._host} is neither a Pi nor a Jetson. To install anyway, give --board pi.")

    def install(self, bundle: bytes) -> None:
        if (status := self._run(INSTALL, bundle).returncode) == NOT_RESTARTED:
            raise UserError(f"{self._host} does not run the new model yet; the cure is above.")
        if status:
            raise UserError(f"Nothing was changed on {self._host}; the reason is above.")

    def smobilenet(self, *words: str, content: bytes = b"", into: IO[bytes] | None = None) -> bytes:
        """Runs the deployed command on `content`. Gives its output, unless that goes `into` a file."""
        done = self._run(f'PATH="$HOME/.local/bin:$PATH" smobilenet {shlex.join(words)}', content, into)
        if done.returncode == NOT_FOUND:
            raise UserError(f"smobilenet is not installed for {self._host}. Run `smobilenet deploy` first.")
        if done.returncode:
            raise UserError(
                f"`smobilenet {words[0]}` failed on {self._host}; the reason is above. "
                "If the board lacks that command, deploy again first."
            )
        return done.stdout
