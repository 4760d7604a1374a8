"""A name on the broker for each camera, which it keeps from run to run."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import time
from collections.abc import Generator

from edge.util.claim import claim
from edge.util.files import cache_folder, write_whole


def claim_names(wanted: str, port: int, camera: str) -> Generator[tuple[str, str], None, None]:
    """The name that `camera` had before, then `wanted`, then that with -2, -3 and so on.

    Each is held against this machine's other cameras, and is forgotten once the next is asked for.
    It comes with a claim against other boards. The claim of the one that took it first sorts lowest.
    """
    # By the port alone, as one broker may go by several host names.
    folder, holders = cache_folder() / "mqtt" / str(port), {}
    with contextlib.suppress(OSError):
        holders = {path.name: path.read_bytes() for path in sorted(folder.iterdir())}
    series = re.compile(rf"{re.escape(wanted)}(-\d+)?")
    earlier = [name for name in holders if holders[name] == camera.encode() and series.fullmatch(name)]
    unused = (name for number in itertools.count(2) if (name := f"{wanted}-{number}") not in holders)
    for name in itertools.chain(earlier, [wanted] * (wanted not in earlier), unused):
        if held := claim(f"mqtt {port} {name}"):
            with held:
                taken_s = time.time()
                with contextlib.suppress(OSError):
                    if name not in earlier:
                        write_whole(folder / name, camera.encode())
                    taken_s = (folder / name).stat().st_mtime
                # Boards with copies of one SD card differ only in the random part.
                yield name, f"{taken_s:018.6f}-{os.urandom(4).hex()}"
                with contextlib.suppress(OSError):
                    (folder / name).unlink()


class Claims:
    """Those that the broker has for one name, since connecting. Each is a retained topic of its own.

    The broker tells everyone of them in one order. So a board that has heard its own has heard all that came
    before, and of two that claim a name at once, at least one knows of the other before it publishes.
    """

    def __init__(self, own: str) -> None:
        self.own = own
        self.others: set[str] = set()
        self.outranked = self._echoed = False

    @property
    def alone(self) -> bool:
        return self._echoed and not self.others

    def hear(self, claim: str, stands: bool, retained: bool) -> bool:
        """Whether to repeat our own, which tells a newcomer that this board is running."""
        if claim == self.own:
            self._echoed |= stands and not retained
            return not stands
        if not stands:
            self.others.discard(claim)
            return False
        # A board that was killed leaves its claim behind, so only one that is repeated counts.
        self.outranked |= claim < self.own and not retained
        new = claim not in self.others
        self.others.add(claim)
        return new and not retained
