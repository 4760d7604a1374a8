"""A video as photos: some of its frames, kept in the cache."""

from __future__ import annotations

import contextlib
import itertools
import math
from pathlib import Path

from PIL import Image

from edge.core.errors import say
from edge.data import Skipped
from edge.imaging.bit_depth import is_deep
from edge.imaging.loading import MAX_INPUT_PX, upright_rgb
from edge.imaging.preprocessing import as_image
from edge.sources import NoFrameYet
from edge.sources.decoder import Decoder
from edge.sources.video import UnreadableVideo, VideoFile
from edge.util.files import as_given, cached_copy

MOST_FRAMES, MOST_UNLABELLED_FRAMES, MOST_A_SECOND = 120, 1000, 10
# Beside the frames of a damaged video, so that the warning is given each time they are used.
DAMAGE_NOTE = "damage.txt"


def frames_of(video: Path, skipped: Skipped, most: int = MOST_FRAMES) -> list[Path]:
    """A frame's name is the same whatever `most` is."""
    kind = "video-frames" + f"-{most}" * (most != MOST_FRAMES)
    try:
        folder = cached_copy(video, kind, lambda source, folder: _extract(source, folder, most))
    except UnreadableVideo as error:
        skipped.add(video, error.reason)
        return []
    if (folder / DAMAGE_NOTE).exists():
        say(f"Warning: {as_given(video)} {(folder / DAMAGE_NOTE).read_text()}")
    return sorted([*folder.glob("*.jpg"), *folder.glob("*.png")])


def _extract(video: Path, folder: Path, most: int) -> None:
    say(f"Taking frames from {as_given(video)}")
    taken, right = _take(video, folder, most)
    # The stated length is often wrong or missing, and the rate may vary. Only then is it decoded twice.
    if taken != right:
        for path in folder.iterdir():
            path.unlink()
        _take(video, folder, most, right)


def _take(video: Path, folder: Path, most: int, step: int | None = None) -> tuple[int, int]:
    """Saves the first frame of one time slot in `step`, which by default suits the stated length.

    Gives that step, and the one that suits the true length.
    """
    slots: set[int] = set()

    def wanted() -> bool:
        # Some formats round their times to a millisecond.
        slot, earlier = int((source.position_s + 0.002) * MOST_A_SECOND), len(slots)
        slots.add(slot)
        return len(slots) > earlier and earlier in chosen

    with contextlib.closing(VideoFile(video, MAX_INPUT_PX, quiet=True, scale=lambda deep: deep)) as source:
        step = step or _step_for(_stated_slots(video), most)
        chosen = range(0, step * most, step)
        for number in itertools.count():
            with contextlib.suppress(NoFrameYet):
                if (frame := source.read(wanted)) is None:
                    break
                _save(as_image(frame.picture), folder / f"{video.stem[:50]}-{number:07}")
    if source.damage:
        (folder / DAMAGE_NOTE).write_text(source.damage)
    return step, _step_for(len(slots), most)


def _stated_slots(video: Path) -> int:
    with contextlib.closing(Decoder(str(video.absolute()))) as decoder:
        return round((decoder.container.duration or 0) / 1e6 * min(decoder.fps, MOST_A_SECOND))


def _step_for(slots: int, most: int) -> int:
    return max(1, math.ceil(slots / most))


def _save(picture: Image.Image, stem: Path) -> None:
    """A 16-bit grey frame keeps its values, as the whole set's scale is not yet known."""
    if is_deep(picture):
        picture.save(f"{stem}.png", compress_level=1)
    else:
        upright_rgb(picture).save(f"{stem}.jpg", quality=95, subsampling=0)
