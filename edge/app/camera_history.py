"""From the camera's settings to its history."""

from __future__ import annotations

import os
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from edge.app.camera_settings import CameraSettings
from edge.core.errors import UserError, say
from edge.core.protocols import Source
from edge.core.renamed import Renamed
from edge.sinks.history.h264 import require_encoder
from edge.sinks.history.recorder import Recorder
from edge.sinks.history.store import Store
from edge.sinks.totals import TotalsFile
from edge.sources.tape import Tape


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


def history_routes(store: Store | None, renamed: Renamed, app: Any) -> None:
    from edge.sinks.web.history import HistoryRoutes

    HistoryRoutes(store, renamed).mount(app)


def history_context(settings: CameraSettings, store: Store | None) -> dict[str, Any]:
    """By which `report` finds a log's events, also once both have been copied elsewhere."""
    if store is None:
        return {}
    folder, logs = store.folder.resolve(), settings.log_folder.resolve()
    # Windows has no path from one drive to another.
    path = Path(os.path.relpath(folder, logs)) if folder.anchor == logs.anchor else folder
    return {"history": {"folder": path.as_posix(), "run": store.run}}
