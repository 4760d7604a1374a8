"""Keeping the picture of each change."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from edge.capped import Capped
from edge.files import timestamp, write_whole
from edge.preprocess import as_jpeg
from edge.sinks.triggers import Action, Change
from edge.text import file_name

# Numbered first, as a board's clock may run backwards.
OURS = re.compile(r"snapshot-(\d{7,})-\d{8}-\d{6}-.*\.jpg")


class Snapshots(Action):
    name = "Saving snapshots"
    # Each holds a whole picture.
    backlog = 8

    def __init__(self, folder: Path, only: Collection[str], cap_bytes: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self.only = folder, only
        earlier = sorted(
            (int(ours[1]), path) for path in folder.iterdir() if (ours := OURS.fullmatch(path.name))
        )
        self._number = earlier[-1][0] if earlier else 0
        self._kept = Capped(cap_bytes, ([path] for _, path in earlier))

    def changed(self, change: Change) -> None:
        if change.answer:
            self._number += 1
            name = file_name(change.answer.label[:50])
            path = self._folder / f"snapshot-{self._number:07}-{timestamp()}-{name}.jpg"
            jpeg = as_jpeg(change.answer.picture, quality=90)
            self._kept.make_room(len(jpeg))
            write_whole(path, jpeg)
            self._kept.add([path])
