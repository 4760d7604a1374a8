"""Where a camera keeps the user's photos, so that `fetch` finds them without knowing its options."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import NamedTuple

from edge.core.protocols import TAUGHT_ROOT
from edge.sinks.collect import COLLECTED, SAVED
from edge.util.files import write_whole

FORMAT_VERSION = 1
# In the folder that the camera ran in. The service's own options can be read by root alone.
NOTE = ".smobilenet-places.json"


class Places(NamedTuple):
    collected: list[Path]
    taught_roots: list[Path]
    saved: list[Path]
    # Those named by --taught.
    taught: list[Path]

    @staticmethod
    def of(folder: Path) -> Places:
        """The usual ones, and any others that a camera which ran in `folder` was given."""
        usual = Places([COLLECTED], [TAUGHT_ROOT], [SAVED], [])
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            noted = json.loads((folder / NOTE).read_bytes())
            usual = usual.and_also(Places(*(list(map(Path, noted[kind])) for kind in Places._fields)))
        return Places(*([(folder / path).resolve() for path in paths] for paths in usual))

    def and_also(self, other: Places) -> Places:
        return Places(*(list(dict.fromkeys([*mine, *theirs])) for mine, theirs in zip(self, other)))

    def note(self, folder: Path) -> Places:
        """Adds these to the places of `folder`, and gives them all. The usual ones need no note."""
        earlier = Places.of(folder)
        mine = Places(*([path.resolve() for path in paths] for paths in self))
        # A folder that was lent to an earlier model is not this one's.
        if (both := earlier.and_also(mine)._replace(taught=mine.taught)) != earlier:
            noted = {kind: list(map(str, paths)) for kind, paths in both._asdict().items()}
            with contextlib.suppress(OSError):
                write_whole(folder / NOTE, json.dumps({"format_version": FORMAT_VERSION, **noted}).encode())
        return both
