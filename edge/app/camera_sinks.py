"""From the camera's settings to the sinks that they ask for."""

from __future__ import annotations

import os
import socket
import textwrap
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge.app.camera_settings import CameraSettings
from edge.core.errors import UserError, say
from edge.core.protocols import Source
from edge.core.renamed import Renamed, renamed_in
from edge.live.model_manager import ModelManager
from edge.pipeline.build import Plan
from edge.pipeline.result import Sink
from edge.sinks.history.h264 import require_encoder
from edge.sinks.history.recorder import Recorder
from edge.sinks.history.store import Store
from edge.sinks.log import CsvLog
from edge.sinks.status import StatusLine
from edge.sinks.totals import DEFAULT_FOLDER, TotalsFile
from edge.sinks.triggers import Action
from edge.sinks.triggers.command import Command, parse_command
from edge.sinks.triggers.lines import JsonLines
from edge.sinks.triggers.mqtt import Mqtt
from edge.sinks.triggers.mqtt_address import parse_broker
from edge.sinks.triggers.mqtt_picture import MqttPictures
from edge.sinks.triggers.notify import Notify, parse_address
from edge.sinks.triggers.pin import PINMUX_WARNING, Pins
from edge.sinks.triggers.snapshot import Snapshots
from edge.sinks.window import Window
from edge.sources.tape import Tape
from edge.system.board import detect_board, pinmux_is_fixed

if TYPE_CHECKING:
    from edge.sinks.collect.review import Review

MOST_TOTALLED = 50


def open_displays(
    settings: CameraSettings, runtime: str, stop: Callable[[], None], stack: ExitStack
) -> list[Sink]:
    # Several cameras share a status line.
    sinks: list[Sink] = [] if settings.speaker else [stack.enter_context(closing(StatusLine(runtime)))]
    if settings.show:
        try:
            sinks.append(stack.enter_context(closing(Window(on_close=stop))))
        except UserError as error:
            say(f"Warning: going on without a window. {error}")
    return sinks


def open_log(settings: CameraSettings, context: dict[str, Any], stack: ExitStack) -> CsvLog | None:
    if settings.no_log:
        return None
    try:
        log = CsvLog(settings.log, context, settings.cap_bytes)
    except OSError as error:
        if settings.log:
            raise
        say(f"Warning: going on without a log ({error}). Name a place for one with --log.")
        return None
    say(f"Logging to {log.path}")
    return stack.enter_context(closing(log))


def open_totals(settings: CameraSettings, history: Store | None, renamed: Renamed) -> TotalsFile | None:
    """A recording starts from 0 each time, unless --totals names a file."""
    if settings.totals is None and settings.recorded:
        return None
    path = settings.totals or DEFAULT_FOLDER / f"{settings.camera_id}.json"
    file = TotalsFile(path, settings.view_id, settings.zones, settings.totals is None, history, renamed)
    say(
        f"The totals go on from {path}. Delete it to start from 0."
        if file.totals
        else f"Keeping totals in {path}"
    )
    return file


def open_history(settings: CameraSettings, stack: ExitStack) -> Store | None:
    """One that nobody asked for does not keep the camera from starting."""
    asked = bool(settings.history or settings.pictures or settings.clips)
    if settings.no_history or (settings.no_log and not asked):
        return None
    folder = settings.histories / settings.camera_id
    try:
        store = Store(folder, settings.cap_bytes, settings.pictures, bool(settings.clips))
    except (OSError, UserError) as error:
        if asked:
            raise
        say(f"Warning: going on without a history. {str(error).rstrip('.')}. Name a place with --history.")
        return None
    return stack.enter_context(closing(store))


def open_recorder(
    store: Store, source: Source, tape: Tape | None, totals: TotalsFile | None, stack: ExitStack
) -> Recorder:
    if tape and not source.continuous:
        raise UserError(f"--clips needs a camera or a video, and {source.name} is neither. Use --pictures.")
    if tape and not tape.from_source:
        require_encoder()
    kept = ["events", *["pictures"] * store.pictures, *["clips"] * store.clips]
    say(f"Keeping {', '.join(kept[:-1]) + ' and ' if kept[1:] else ''}{kept[-1]} in {store.folder}")
    return stack.enter_context(closing(Recorder(store, source, tape, totals)))


def history_context(settings: CameraSettings, store: Store | None) -> dict[str, Any]:
    """By which `report` finds a log's events, also once both have been copied elsewhere."""
    if store is None:
        return {}
    folder, logs = store.folder.resolve(), settings.log_folder.resolve()
    # Windows has no path from one drive to another.
    path = Path(os.path.relpath(folder, logs)) if folder.anchor == logs.anchor else folder
    return {"history": {"folder": path.as_posix(), "run": store.run}}


def open_review(
    settings: CameraSettings, manager: ModelManager, renamed: Renamed, stack: ExitStack
) -> Review | None:
    if settings.collect is None:
        return None
    # A camera that does not collect imports neither.
    from edge.sinks.collect.frames import Frames
    from edge.sinks.collect.review import Review

    review = Review(stack.enter_context(closing(Frames(settings.collect, manager.store, renamed))), manager)
    where = "on the page" if settings.web else "with --web"
    say(f"Collecting frames in {settings.collect}, where {len(review.waiting())} wait. Review them {where}.")
    return review


def check_actions(settings: CameraSettings, plan: Plan, taught: Sequence[str] = ()) -> None:
    """Finds a mistake before anything is switched."""
    names = [name for each in plan.then for name in each.model().values]
    values, teachable = [*names, *plan.model.values, *taught], bool(plan.then) or not plan.counts
    if settings.no_history and (settings.history or settings.pictures or settings.clips):
        raise UserError("--history, --pictures and --clips need the history. Leave out --no-history.")
    if settings.mqtt:
        parse_broker(settings.mqtt)
    if settings.notify:
        parse_address(settings.notify)
    if settings.command:
        parse_command(settings.command)
    if settings.gpio and pinmux_is_fixed(settings.root):
        say(f"Warning: {PINMUX_WARNING}")
    if settings.only and not (
        settings.notify or settings.command or settings.snapshots or (settings.mqtt and settings.pictures)
    ):
        raise UserError("--only limits --notify, --command and --snapshots. Give one of them too.")
    if left_out := sorted(settings.wired & {*plan.model.values} - {*(settings.thresholds.classes or values)}):
        raise UserError(
            f"--only or --gpio waits for {left_out[0]}, which --classes leaves out. Add it there."
        )
    for value in settings.wired - {*values, *plan.values}:
        fault = f"The model has no class {value!r}. It can say {textwrap.shorten(', '.join(values), 200)}."
        if new := renamed_in(values).get(value.partition("@")[0]):
            fault += f" That class is now called {new!r}."
        elif "@" in value:
            fault += " To name a place, write CLASS@REGION, CLASS@LINE or CLASS@LINE:DIRECTION"
            fault += f", such as {values[0]}{max(settings.zones.places)}." if settings.zones.all else "."
        if not (settings.web and teachable):
            with settings.blaming("only" if any(value in each for each in settings.only) else "gpio"):
                raise UserError(fault)
        say(f"Warning: {fault} You can teach it from the page.")


def open_actions(
    settings: CameraSettings, plan: Plan, snapshots: Snapshots | None, stop: Callable[[], None]
) -> list[Action]:
    actions: list[Action] = [JsonLines(stop)] if settings.events else []
    if settings.command:
        actions.append(Command(parse_command(settings.command), settings.only))
    if settings.notify:
        name = settings.name or socket.gethostname()
        actions.append(Notify(parse_address(settings.notify), name, settings.only))
    if snapshots:
        actions.append(snapshots)
    if settings.gpio:
        actions.append(Pins(settings.gpio, detect_board(settings.root).kind == "jetson"))
    if settings.mqtt:
        # Of ImageNet's thousand, only the classes that are seen get a sensor.
        classes = plan.model.values if plan.counts or len(plan.model.values) <= MOST_TOTALLED else []
        classes = list(settings.thresholds.classes) or classes
        mqtt = Mqtt(parse_broker(settings.mqtt), plan.keys, settings.camera_id, classes)
        actions += [mqtt, MqttPictures(mqtt, settings.only)] if settings.pictures else [mqtt]
    return actions
