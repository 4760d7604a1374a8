"""The installs on a board, and which of them is in use. Needs only the standard library."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

from edge.core.errors import UserError, say
from edge.system.board import ask_program
from edge.system.places import SERVICE, service_runs
from edge.util.files import numbered, timestamp

KEPT_RELEASES = 3
# The marker file, under the name that earlier installs have. It names the release that this one replaced.
VERIFIED = "proved"


class Releases:
    """Each is a folder of its own, and becomes the one in use by a single rename."""

    def __init__(self, prefix: Path) -> None:
        self._home = prefix / "share" / "smobilenet"
        self._folder, self.current = self._home / "releases", self._home / "current"

    @contextlib.contextmanager
    def adding(self) -> Iterator[Path]:
        """Gives a folder to fill. It comes into use only if that succeeds."""
        with self._locked():
            self._tidy()
            release = next(path for path in numbered(self._folder / timestamp()) if not path.exists())
            try:
                yield release
                (release / VERIFIED).write_text(self.current.resolve().name * self.current.exists())
                self._switch(release)
            finally:
                self._tidy()

    def roll_back(self) -> Path:
        """Gives the release that is now in use."""
        with self._locked():
            earlier = self._lineage()[1:]
            if not earlier:
                raise UserError("No earlier install is kept here. Deploy the model that you want instead.")
            self._switch(earlier[0])
        return earlier[0]

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        self._folder.mkdir(parents=True, exist_ok=True)
        with (self._home / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UserError("Another install is under way. Wait for it to end, and try again.") from None
            yield

    def _lineage(self) -> list[Path]:
        """The one in use, the one that it replaced, and so on. A board's clock cannot be trusted for this."""
        lineage, release = [], self._folder / self.current.resolve().name
        while (release / VERIFIED).exists() and release not in lineage:
            lineage.append(release)
            release = self._folder / (release / VERIFIED).read_text()
        return lineage

    def _switch(self, release: Path) -> None:
        os.sync()  # A power cut must not leave the link on the card and the files not.
        link = self._home / "next"
        link.unlink(missing_ok=True)
        link.symlink_to(release.relative_to(self._home))
        link.replace(self.current)

    def _tidy(self) -> None:
        """Removes what failed or was interrupted, and all but the last few that worked."""
        found, lineage = set(self._folder.iterdir()), self._lineage()
        others = [path for path in found - set(lineage) if (path / VERIFIED).exists()]
        others.sort(key=lambda path: path.stat().st_mtime, reverse=True)
        for path in found - set([*lineage, *others][:KEPT_RELEASES]):
            shutil.rmtree(path, ignore_errors=True)


def restart_service() -> None:
    """If it runs, so that it takes up the release that is now in use."""
    if not service_runs():
        return
    if not (_restarted_by_sudo() or _restarted_by_signal()):
        raise UserError(
            "The model is installed, but the service runs as another user, and still has the earlier one. "
            f"On the board, run: sudo systemctl restart {SERVICE}"
        )
    say("The service is restarting with this model.")


def _restarted_by_sudo() -> bool:
    restart = ["sudo", "-n", "systemctl", "restart", "--no-block", SERVICE]
    return bool(shutil.which("sudo")) and not subprocess.call(restart, stderr=subprocess.DEVNULL)


def _restarted_by_signal() -> bool:
    """Its own user needs no password for this. The camera ends as a failure, and systemd starts it again."""
    pid = ask_program("systemctl", "show", "--property=MainPID", SERVICE).rpartition("=")[2]
    try:
        # It is 0 between two starts.
        if int(pid) > 0:
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGUSR1)
    except (PermissionError, ValueError):
        return False
    return True
