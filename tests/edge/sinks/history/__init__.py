from pathlib import Path

from edge.sinks.history.reading import reading


def kept(root="logs/history"):
    """The events of the only camera there, oldest first, with their files as paths."""
    (folder,) = [Path(root)] if Path(root, "history.sqlite").exists() else Path(root).iterdir()
    with reading(folder) as history:
        events = list(history.every())
    return [{**e, **{key: e[key] and folder / e[key] for key in ("picture", "clip")}} for e in events]
