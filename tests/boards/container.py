"""A small Debian that boots its own systemd, and is reached over ssh as a board is."""

import contextlib
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.helpers import eventually

PACKAGES = "systemd,dbus,sudo,openssh-server,python3-numpy,python3-pil"
# These act on the kernel or the hardware, which the container shares, or are not needed.
MASKED = (
    "systemd-sysctl.service systemd-binfmt.service proc-sys-fs-binfmt_misc.automount "
    "systemd-modules-load.service systemd-random-seed.service systemd-pstore.service "
    "systemd-journald-audit.socket sys-fs-fuse-connections.mount systemd-logind.service "
    "getty.target timers.target"
)
SET_UP = f"""
useradd --create-home pi
echo 'pi ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/pi
echo "127.0.0.1 localhost board" > /etc/hosts
echo board > /etc/hostname
echo "ListenAddress 127.0.0.1" > /etc/ssh/sshd_config.d/loopback.conf
for unit in {MASKED}; do ln -s /dev/null /etc/systemd/system/$unit; done
install -d -o pi -g pi /home/pi/.ssh /home/pi/.cache /home/pi/.cache/smobilenet
cd /home/pi/.ssh
ssh-keygen -q -t ed25519 -N "" -f key
cp key.pub authorized_keys
echo "127.0.0.1 $(cat /etc/ssh/ssh_host_ed25519_key.pub)" > known_hosts
"""
# In namespaces of its own, so that even nspawn sees none of this machine's /run, /tmp, processes or cgroups.
BOOT = """
mount -t tmpfs none /run
mkdir /run/board
mount --bind "$0" /run/board
mount -t tmpfs none /tmp
mount -t cgroup2 none /sys/fs/cgroup
systemd-nspawn --boot --directory /run/board --register=no --keep-unit --console=pipe \
  --link-journal=no --resolv-conf=off --timezone=off --drop-capability=CAP_SYS_BOOT,CAP_MKNOD \
  systemd.unit=multi-user.target &
wait
"""
ISOLATED = ("unshare", "--mount", "--cgroup", "--uts", "--ipc", "--pid", "--kill-child", "--mount-proc")


def bootstrap(root):
    """Downloads Bookworm into the folder."""
    debian = ("--quiet", "--variant=essential", f"--include={PACKAGES}", "bookworm", root)
    subprocess.run([*ISOLATED, "mmdebstrap", *debian], check=True)
    subprocess.run(["chroot", root, "sh", "-ec", SET_UP], check=True)


def new_control_group():
    """Below this process's own."""
    mounts = subprocess.run(["findmnt", "-nt", "cgroup2", "-o", "TARGET"], capture_output=True, text=True)
    own = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    try:
        group = Path(mounts.stdout.splitlines()[0], own, f"smobilenet-test-{os.getpid()}")
        group.mkdir()
    except (IndexError, OSError) as error:
        pytest.skip(f"needs a version 2 control group of its own: {error}")
    return group


class Container:
    """It shares the caller's network, which must be a private one."""

    host = "pi@127.0.0.1"

    def __init__(self, image, root):
        self._group, self._process = new_control_group(), None
        self.root, self.home = root, root / "home/pi"
        subprocess.run(["cp", "-a", image, root], check=True)
        keys = self.home / ".ssh"
        options = (f"IdentityFile={keys}/key", f"UserKnownHostsFile={keys}/known_hosts", "BatchMode=yes")
        self.ssh_options = [word for option in options for word in ("-o", option)]

    def boot(self):
        joined = ["sh", "-ec", 'echo $$ > "$0"; exec "$@"', self._group / "cgroup.procs"]
        # It ends even if the tests are killed.
        command = ["setpriv", "--pdeathsig", "KILL", *joined, *ISOLATED, "sh", "-ec", BOOT, self.root]
        self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        eventually(lambda: self._process.poll() is not None or not self.call("true").returncode, 120)
        assert self._process.returncode is None, "systemd-nspawn failed"

    def call(self, *words):
        line = f"PATH=~/.local/bin:$PATH {shlex.join(map(str, words))}"
        command = ["ssh", "-F", "none", *self.ssh_options, self.host, line]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def run(self, *words):
        done = self.call(*words)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def pull_the_plug(self):
        """Kills all of it at once. Unlike a power cut, this loses nothing that was already written."""
        (self._group / "cgroup.kill").write_text("1")
        eventually(lambda: "populated 0" in (self._group / "cgroup.events").read_text())
        if self._process:
            self._process.wait()
        for group in sorted(self._group.glob("*/**/"), reverse=True):
            group.rmdir()

    def close(self):
        with contextlib.ExitStack() as stack:
            stack.callback(shutil.rmtree, self.root)
            stack.callback(self._group.rmdir)
            self.pull_the_plug()
