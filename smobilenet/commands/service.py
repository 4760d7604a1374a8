"""Start the camera at boot, as a systemd service; or stop doing so."""

from __future__ import annotations

import argparse
import os
import sys

from edge import camera_options
from edge.backends import RuntimeSettings
from edge.command import report
from edge.deploy import service
from edge.deploy.places import LAUNCHER_VARIABLE, SERVICE
from edge.errors import UserError
from edge.imagenet import PRETRAINED
from edge.power.monitor import Monitor
from edge.sources.choose import source_opener
from smobilenet.models import open_any_model

# For cameras, vcgencmd and a Jetson's GPU.
GROUPS = ("video", "render")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["install", "remove"])
    parser.add_argument("--user", metavar="NAME", help="who runs it (default: you)")
    parser.add_argument("--print", action="store_true", help="show the unit, and change nothing")
    camera_options.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    if sys.platform != "linux":
        raise UserError("The service needs Linux with systemd. Do this on the board.")
    if arguments.action == "remove":
        removed = service.remove()
        report(
            arguments,
            {"removed": removed},
            "Removed. Its logs are kept." if removed else "There is no service.",
        )
        return 0
    described = _describe(arguments)
    if arguments.print:
        report(arguments, {"unit": described.unit()}, described.unit())
        return 0
    service.install(described)
    text = (
        f"The camera now runs as {described.user}, in {service.STATE_FOLDER}, and starts at boot.\n"
        f"Watch it with `journalctl -fu {SERVICE}`."
    )
    report(arguments, {"unit": described.unit()}, text)
    return 0


def _describe(arguments: argparse.Namespace) -> service.Service:
    import grp  # Neither exists on Windows.
    import pwd

    if arguments.show:
        raise UserError("A service has no display. Leave out --show.")
    name = (
        arguments.user or (os.geteuid() == 0 and os.environ.get("SUDO_USER")) or pwd.getpwuid(os.geteuid())[0]
    )
    try:
        user = pwd.getpwnam(name)
    except KeyError:
        raise UserError(f"There is no user {name}. Give --user a name that `id NAME` knows.") from None
    if user.pw_uid == 0:
        raise UserError("The camera should not run as root. Name an ordinary user with --user.")
    _try_out(arguments)
    launcher = os.environ.get(LAUNCHER_VARIABLE)
    command = [launcher] if launcher else [sys.executable, "-m", "smobilenet"]
    groups = [group.gr_name for group in grp.getgrall() if group.gr_name in GROUPS]
    words = ["camera", *_options(arguments)]
    return service.Service([*command, *words], _anchored(arguments.source), user.pw_name, groups)


def _try_out(arguments: argparse.Namespace) -> None:
    """A mistake fails now, and not at every boot. The camera itself may come later."""
    settings = RuntimeSettings(cuda=arguments.cuda, engine_precision=arguments.precision)
    open_any_model(arguments.engine, settings, []).close()
    Monitor(arguments.root, arguments.meter).close()
    source_opener(arguments.source, arguments.root)


def _anchored(name: str | None) -> str | None:
    """The service runs in a folder of its own."""
    return (
        os.path.abspath(name)
        if name and name != PRETRAINED and not name.isdecimal() and os.path.exists(name)
        else name
    )


def _options(arguments: argparse.Namespace) -> list[str]:
    """The camera's options that were given. A bundle's model is left unnamed, so that updates reach it."""
    parser = argparse.ArgumentParser()
    camera_options.add_arguments(parser)
    defaults = vars(parser.parse_args([]))
    if not os.environ.get(LAUNCHER_VARIABLE):
        defaults["engine"] = None
    given = {**vars(arguments), "wait": True, "source": defaults["source"]}
    given.update(engine=_anchored(arguments.engine), log=arguments.log and arguments.log.absolute())
    changed = {
        name.replace("_", "-"): given[name] for name, value in defaults.items() if given[name] != value
    }
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in changed.items()]
