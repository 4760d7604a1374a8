"""Making a zip while it is sent, as a board may have no room for it all."""

from __future__ import annotations

import io
import time
import zipfile
from collections.abc import Iterable, Iterator

# The earliest that a zip can hold. A board without a clock starts in 1970.
EARLIEST = (1980, 1, 1, 0, 0, 0)


class _Tail(io.BytesIO):
    """The part of a file that has not been taken out yet.

    zipfile can seek in it, and so puts each file's size before the file, which some unpackers need.
    """

    _taken = 0

    def tell(self) -> int:
        return self._taken + super().tell()

    def seek(self, position: int, whence: int = 0) -> int:
        return self._taken + super().seek(position - self._taken, whence)

    def take(self) -> bytes:
        content = self.getvalue()
        self.truncate(super().seek(0))
        self._taken += len(content)
        return content


def streamed_zip(files: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    """Takes names and contents."""
    now = max(time.localtime()[:6], EARLIEST)
    with zipfile.ZipFile(tail := _Tail(), "w") as archive:
        for name, content in files:
            archive.writestr(zipfile.ZipInfo(name, now), content)
            yield tail.take()
    yield tail.take()
