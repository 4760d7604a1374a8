"""What install.sh does on the board. Needs only the standard library."""

from __future__ import annotations

import argparse
import os
import shlex
import shutil
import subprocess
import sysconfig
import venv
import zipfile
from importlib.util import find_spec
from pathlib import Path

from edge.core.errors import UserError, say
from edge.system.install import Machine, require_usable_numpy, this_machine
from edge.system.places import ENGINE_VARIABLE, LAUNCHER_VARIABLE, NOT_RESTARTED
from edge.system.releases import Releases, restart_service
from edge.system.wheels import LITERT, fetch, needed_by
from edge.util.command import run_command
from edge.util.files import write_whole

# Run in the new environment.
START = "import sys\nfrom smobilenet.cli import main\nsys.exit(main())\n"
VERIFY = """
from edge.app.verify_install import main
raise SystemExit(main())
"""


def main() -> int:
    parser = argparse.ArgumentParser(prog="install.sh", description="Install smobilenet and this model.")
    parser.add_argument("--prefix", type=Path, default=Path.home() / ".local", help="default: ~/.local")
    return run_command(lambda given: install(Path.cwd(), given.prefix.absolute()), parser.parse_args())


def install(bundle: Path, prefix: Path) -> int:
    machine = this_machine()
    _require_system_packages(machine)
    # Only these: an update may have been unpacked over an earlier bundle.
    listed = [
        bundle / line.split("  ", 1)[1] for line in (bundle / "SHA256SUMS").read_text("utf-8").splitlines()
    ]
    models = [path for path in listed if path.parent.name == "models"]
    wheels = [path for path in listed if path.match("wheels/smobilenet-*")]
    wheels += _others_wheels(machine, bundle, models)
    releases = Releases(prefix)
    with releases.adding() as release:
        _build(release, wheels, models)
        launcher = _write_launcher(prefix, releases.current)
    command = "smobilenet" if shutil.which("smobilenet") == str(launcher) else shlex.quote(str(launcher))
    say(f"Installed. Next:\n  {command} doctor\n  {command} camera\n  {command} service install")
    try:
        restart_service()
    except UserError as error:
        say(f"error: {error}")
        return NOT_RESTARTED
    return 0


def _require_system_packages(machine: Machine) -> None:
    modules = {"numpy": "python3-numpy", "PIL": "python3-pil"}
    if machine.board == "jetson":
        modules["tensorrt"] = "nvidia-jetpack"
    if machine.bits == 32:
        modules["cv2"] = "python3-opencv"
    missing = [package for module, package in modules.items() if find_spec(module) is None]
    if missing:
        raise UserError(f"Nothing was installed, as this comes first: sudo apt install {' '.join(missing)}")
    require_usable_numpy(machine)
    if machine.board == "pi" and find_spec("picamera2") is None:
        say("A CSI camera will need: sudo apt install python3-picamera2")


def _others_wheels(machine: Machine, bundle: Path, models: list[Path]) -> list[Path]:
    found = []
    for wheel in needed_by(machine, models):
        try:
            found.append(wheel.find_in(bundle / "wheels") or fetch(wheel))
        except UserError as error:
            if machine.board != "jetson" or not wheel.requirement.startswith((LITERT, "tflite")):
                raise
            say(f"Warning: only TensorRT will run. {error}")
    return found


def _build(release: Path, wheels: list[Path], models: list[Path]) -> None:
    say(f"Installing into {release}")
    environment = str(release / "venv")
    venv.create(environment, system_site_packages=True, symlinks=True)
    # Unpacked, not given to pip: a board may have none, and nothing may pull in another NumPy.
    site = Path(sysconfig.get_path("purelib", "posix_prefix", {"base": environment}))
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(site)
    (release / "models").mkdir()
    for model in models:
        shutil.copyfile(model, release / "models" / model.name)
    (release / "start.py").write_text(START)
    if subprocess.call([Path(environment, "bin", "python"), "-c", VERIFY, release / "models"], cwd=release):
        raise UserError(
            "The model does not work here; the reason is above. Any earlier install is as it was."
        )


def _write_launcher(prefix: Path, current: Path) -> Path:
    launcher = prefix / "bin" / "smobilenet"
    # The link is followed once, so that an update does not change a running program's files.
    script = f"""#!/bin/sh
release=$(readlink -f {shlex.quote(str(current))})
export {LAUNCHER_VARIABLE}={shlex.quote(str(launcher))}
export {ENGINE_VARIABLE}="${{{ENGINE_VARIABLE}:-$release/models}}"
exec "$release/venv/bin/python" "$release/start.py" "$@"
"""
    write_whole(launcher, os.fsencode(script), mode=0o755)
    return launcher
