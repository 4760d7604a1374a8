"""A board's photos as one zip, for `fetch` and for the page's download."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from edge.data.fetched import COCO, LABEL_STUDIO, MANIFEST, SAVED, UNREVIEWED, Entry, Manifest
from edge.data.masks import BACKGROUND
from edge.data.provenance import digest_of
from edge.sinks.collect.exports import Marked, marked, to_coco, to_label_studio
from edge.sinks.collect.inventory import Inventory
from edge.util.text import file_name
from edge.util.zips import streamed_zip


def zipped(inventory: Inventory, known: Collection[str] = ()) -> Iterator[bytes]:
    """In pieces. Files whose digests are `known` are only listed."""
    return streamed_zip(_files(inventory, known))


def _files(inventory: Inventory, known: Collection[str]) -> Iterator[tuple[str, bytes]]:
    manifest = Manifest(inventory.task, origins=inventory.origins)
    drawn: dict[str, dict[str, Marked]] = defaultdict(dict)
    classes: dict[str, dict[str, None]] = defaultdict(dict)
    for path, folder, origin, record in inventory.items():
        try:
            content, marks = path.read_bytes(), marked(record, path.parent) if record else None
            # What the model said of it, and the user's note.
            notes = {".json": _notes(path)} if folder == SAVED else {}
        except FileNotFoundError:
            continue  # The camera has just made room, or the page has deleted it.
        # The digest keeps the names of two boards apart.
        stem = f"{file_name(path.stem)}-{digest_of(content)}"
        for suffix, its in {path.suffix: content, **notes}.items():
            if its and (key := f"{SAVED} " * (folder == SAVED) + digest_of(its)) not in manifest.entries:
                manifest.entries[key] = Entry(
                    f"{folder}/{stem}{suffix}", origin, marks.digest if marks else None
                )
                if record and marks:
                    drawn[folder][stem + suffix] = marks
                    classes[folder].update(dict.fromkeys(record.classes or []))
                if key not in known:
                    yield manifest.entries[key].file, its
    for folder, pictures in drawn.items():
        yield f"{folder}/{COCO}", to_coco(pictures, (c for c in classes[folder] if c != BACKGROUND), folder)
    if UNREVIEWED in drawn:
        yield LABEL_STUDIO, (tasks := to_label_studio(drawn[UNREVIEWED]))
        manifest.label_studio = digest_of(tasks)
    manifest.discarded = [key for key in inventory.reviewed if key not in manifest.entries]
    yield MANIFEST, manifest.to_json()


def _notes(photo: Path) -> bytes:
    return photo.with_suffix(".json").read_bytes() if photo.with_suffix(".json").exists() else b""
