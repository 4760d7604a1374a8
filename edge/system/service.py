"""A systemd unit that runs the camera from boot."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from edge.core.errors import UserError
from edge.system.board import ROOT
from edge.system.places import SERVICE
from edge.util.scratch import scratch_folder
from edge.util.text import is_plain

UNIT_FILE = Path("etc/systemd/system", f"{SERVICE}.service")
SOURCE_FILE = Path("etc", f"{SERVICE}.env")
STATE_FOLDER = f"/var/lib/{SERVICE}"
WATCHDOG_S = 30


@dataclass(frozen=True)
class Service:
    command: Sequence[str]
    # By variable. They may hold passwords, so only root can read their file.
    secrets: Mapping[str, str]
    user: str
    groups: Sequence[str]

    def __post_init__(self) -> None:
        if not all(map(is_plain, (*self.command, *self.secrets.values()))):
            raise UserError(
                "systemd cannot take a name that has a line break or a tab, or is not UTF-8. Rename it."
            )

    def unit(self) -> str:
        program, *arguments = (_quoted(word, '\\"').replace("%", "%%") for word in self.command)
        return f"""[Unit]
Description=smobilenet camera
After=network.target nvargus-daemon.service
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={program} {" ".join(arguments).replace("$", "$$")}
# The options are in this file, which only root can read.
EnvironmentFile={ROOT / SOURCE_FILE}
StateDirectory={SERVICE}
WorkingDirectory={STATE_FOLDER}
User={self.user}
SupplementaryGroups={" ".join(self.groups)}
NoNewPrivileges=yes
# Building an engine takes minutes.
TimeoutStartSec=infinity
WatchdogSec={WATCHDOG_S}
# SIGTERM, while it waits for the camera.
SuccessExitStatus=143
Restart=on-failure
RestartSec=5

[Install]
WantedBy=multi-user.target
"""

    def environment(self) -> str:
        return "".join("{}={}\n".format(name, _quoted(text, '\\"$`')) for name, text in self.secrets.items())


def _quoted(text: str, special: str) -> str:
    return '"' + "".join("\\" * (character in special) + character for character in text) + '"'


def install(service: Service, root: Path = ROOT) -> None:
    if not (root / "run/systemd/system").is_dir():
        raise UserError(
            "systemd does not run this machine. Do this on the board, or see the unit with --print."
        )
    with scratch_folder() as folder:
        for target, text, mode in (
            (SOURCE_FILE, service.environment(), "600"),
            (UNIT_FILE, service.unit(), "644"),
        ):
            Path(folder, target.name).write_bytes(os.fsencode(text))
            _as_root("install", "-m", mode, str(Path(folder, target.name)), str(root / target))
    _as_root("systemctl", "daemon-reload")
    _as_root("systemctl", "enable", SERVICE)
    _as_root("systemctl", "restart", "--no-block", SERVICE)


def remove(root: Path = ROOT) -> bool:
    """False if there was none."""
    if not (root / UNIT_FILE).exists():
        return False
    _as_root("systemctl", "disable", "--now", SERVICE)
    _as_root("rm", "-f", str(root / UNIT_FILE), str(root / SOURCE_FILE))
    _as_root("systemctl", "daemon-reload")
    return True


def _as_root(*command: str) -> None:
    if subprocess.call(["sudo"] * (os.geteuid() != 0) + list(command), stdout=2):
        raise UserError(
            f"`{' '.join(command[:2])}` failed; its message is above. It needs a user who may sudo."
        )
