"""The requests of the page's Review view.

With --collect, `GET /state` has "to_review", the number of frames that wait; without, it lacks that key. The
"version" of `GET /live` changes when that number does. Each request here is one step for `POST /undo`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import bottle
import numpy as np
from PIL import Image

from edge.core.errors import UserError
from edge.core.metadata import ModelMetadata
from edge.data.names import class_key
from edge.imaging.drawing import colour_of, draw_boxes
from edge.imaging.preprocessing import BILINEAR, as_jpeg
from edge.sinks.collect.grouping import Group
from edge.sinks.collect.places import Places
from edge.sinks.collect.record import CONFIRMED, DISCARDED, Record
from edge.sinks.collect.review import PASSED_OVER, UNTICKED, Review
from edge.sinks.web.exchange import attachment, body, failure, jpeg, text
from edge.util.text import plural

THUMBNAIL_PX = 240


class ReviewRoutes:
    def __init__(self, review: Review | None, places: Places, metadata: Callable[[], ModelMetadata]) -> None:
        self._review, self._places, self._metadata = review, places, metadata

    def mount(self, app: bottle.Bottle) -> None:
        app.get("/review")(self.groups)
        app.get("/review/picture")(self.picture)
        app.post("/review/confirm")(self.confirm)
        app.post("/review/discard")(self.discard)
        app.post("/review/return")(self.put_back)
        app.get("/photos")(self.photos)

    def groups(self) -> dict[str, Any]:
        """`GET /review` gives:

            {"collecting": true,      false without --collect, and then there are no groups
             "waiting": 57,
             "labels": ["free", ...], what a group may be relabelled as; empty for boxes and masks
             "new_labels": true,      whether the user may also type a class of their own
             "groups": [{
                "suggested": "free",  the likely class; null for boxes and masks, or if none is likely
                "title": "free",      always there: the suggestion, or the classes of the boxes or masks
                "refused": false,     whether a person has doubted what the model made of these
                "frames": [{"id": "frame-0000012-3fa9c1", "region": "a1" or null, "time": ISO 8601,
                            "reason": "unknown", "uncertain", "new" or "returned", "said": "2 car",
                            "label": null, "size": [w, h]}],
                "maybe": [...]}],     frames of the other groups that may belong to the first too
             "confirmed": [...],      the newest `?confirmed=N` of the frames that are kept with their labels
             "confirmed_count": 3}

        No group has over 32 frames, and its least typical one is last. Every answer makes new groups.
        """
        if (review := self._review) is None:
            return {"collecting": False, "waiting": 0, "labels": [], "new_labels": False, "groups": []}
        groups, (labels, may_add), kept = review.groups(), review.labels(), review.waiting(CONFIRMED)
        return {
            "collecting": True,
            "waiting": sum(len(group.frames) for group in groups),
            "labels": labels if any(group.frames[0].suggested for group in groups) else [],
            "new_labels": may_add,
            "groups": [_group(group, labels, all(map(review.refused, group.frames))) for group in groups],
            "confirmed": list(map(_frame, kept[::-1][: int(bottle.request.query.confirmed or 0)])),
            "confirmed_count": len(kept),
        }

    def picture(self) -> bytes | str:
        """`GET /review/picture?id=ID` gives a JPEG of at most 240 px, and with `&full=1` the whole picture.

        The model's boxes, mask or defect are drawn on it, unless `&plain=1`. A frame that is gone gives 404.
        """
        query, review = bottle.request.query, self._required()
        record = review.frames.get(query.id)
        if record is None or not record.picture(review.frames.folder).exists():
            return failure(404, "That frame is gone.")
        image = review.picture(record, None if query.full else THUMBNAIL_PX)
        if (layer := record.layer(review.frames.folder)).exists() and not query.plain:
            with Image.open(layer) as stored:
                image.paste(colours := stored.resize(image.size, BILINEAR), mask=colours)
        if record.boxes and not query.plain:
            labels = [box["label"] for box in record.boxes]
            xyxy = (np.array([box["xyxy"] for box in record.boxes]) * (image.size * 2)).tolist()
            image = draw_boxes(image, xyxy, labels, list(map(colour_of, labels)))
        return jpeg(as_jpeg(image, 90 if query.full else 75))

    def confirm(self) -> dict[str, Any]:
        """`POST /review/confirm` takes {"frames": [ID, ...]}: a group, or any part of one.

        They get the "label", or else each gets its suggestion. For boxes and masks it means that those are
        right. The group's other frames are named in "unticked", and those of "maybe" in "passed_over".

        It gives {"done": 8, "waiting": 49}. Frames that no longer wait keep their answer, so a request may be
        repeated. If that answer was another, "notice" says so.
        """
        review, frames, label = self._required(), _names("frames"), text("label") or None
        left = {
            **dict.fromkeys(_names("passed_over", []), PASSED_OVER),
            **dict.fromkeys(_names("unticked", []), UNTICKED),
        }
        done = review.confirm(frames, label, left)
        return self._reply(
            done,
            frames,
            lambda its: its != DISCARDED and class_key(its or "") == class_key(label or its or ""),
        )

    def discard(self) -> dict[str, Any]:
        """`POST /review/discard` takes {"frames": [ID, ...]}, and answers as `confirm` does."""
        frames = _names("frames")
        return self._reply(self._required().discard(frames), frames, lambda its: its == DISCARDED)

    def put_back(self) -> dict[str, Any]:
        """`POST /review/return` takes confirmed {"frames": [ID, ...]}, or {"shots": [NAME, ...]}."""
        self._required().put_back(_names("frames", []), _names("shots", []))
        return {}

    def photos(self) -> Any:
        """`GET /photos` gives a zip of all that was collected, taught and saved, as `fetch` lays it out.

        It needs no --collect. It may be large and is made as it is sent, so follow a link to it.
        """
        from edge.sinks.collect.archive import zipped  # Few runs need these.
        from edge.sinks.collect.inventory import Inventory

        return attachment(zipped(Inventory(self._places, self._metadata())), "fetched.zip")

    def _reply(self, done: int, frames: list[str], agrees: Callable[[str | None], bool]) -> dict[str, Any]:
        review = self._required()
        others = [
            f"{plural(count, 'frame')} as {its or 'right'}"
            for its, count in review.verdicts(frames).items()
            if not agrees(its)
        ]
        notices = []
        if others:
            notices.append(f"Another phone has already marked {' and '.join(others)}, and that stands.")
        if gone := sum(review.frames.get(name) is None for name in set(frames)):
            notices.append(f"{plural(gone, 'frame')} had already made room for newer ones.")
        return {"done": done, "waiting": len(review.waiting()), "notice": " ".join(notices)}

    def _required(self) -> Review:
        if self._review is None:
            raise UserError("This camera collects no frames. Start it with --collect.")
        return self._review


def _names(key: str, default: list[str] | None = None) -> list[str]:
    if not isinstance(names := body().get(key, default), list):
        raise TypeError(key)
    return names


def _frame(record: Record) -> dict[str, Any]:
    shown = ("region", "time", "reason", "said", "label", "size")
    return {"id": record.name, **{key: getattr(record, key) for key in shown}}


def _group(group: Group, labels: list[str], refused: bool) -> dict[str, Any]:
    first = group.frames[0]
    return {
        "suggested": group.suggested if group.suggested in labels else None,
        "title": group.suggested
        or ", ".join(sorted({box["label"] for box in first.boxes or []}))
        or first.said,
        "refused": refused and not group.suggested,
        "frames": list(map(_frame, group.frames)),
        "maybe": list(map(_frame, group.maybe)),
    }
