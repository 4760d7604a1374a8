"""The requests of the page's Review view.

With --collect, `GET /state` has "to_review", the number of frames that wait; without, it lacks that key. The
"version" of `GET /live` changes when that number does. `POST /undo` takes back a whole request of this module
as it does a hold, and "can_undo" in `GET /state` covers both.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import bottle
import numpy as np
from PIL import Image

from edge.core.errors import UserError
from edge.core.metadata import ModelMetadata
from edge.imaging.drawing import colour_of, draw_boxes
from edge.imaging.preprocessing import BILINEAR, as_jpeg
from edge.sinks.collect.places import Places
from edge.sinks.collect.record import Record
from edge.sinks.collect.review import Review
from edge.sinks.web.exchange import attachment, body, failure, jpeg, text

THUMBNAIL_PX = 240


class ReviewRoutes:
    def __init__(self, review: Review | None, places: Places, metadata: Callable[[], ModelMetadata]) -> None:
        self._review, self._places, self._metadata = review, places, metadata

    def mount(self, app: bottle.Bottle) -> None:
        app.get("/review")(self.groups)
        app.get("/review/picture")(self.picture)
        app.post("/review/confirm")(self.confirm)
        app.post("/review/discard")(self.discard)
        app.get("/photos")(self.photos)

    def groups(self) -> dict[str, Any]:
        """`GET /review` gives:

            {"collecting": true,      false without --collect, and then there are no groups
             "waiting": 57,
             "labels": ["free", ...], what a group may be relabelled as; empty for boxes and masks
             "new_labels": true,      whether the user may also type a class of their own
             "groups": [{
                "suggested": "free",  the model's class; null for boxes and masks, or if it lacks that now
                "title": "free",      always there: the suggestion, or the classes of the boxes or masks
                "frames": [{"id": "frame-0000012-3fa9c1", "region": "a1" or null, "time": ISO 8601,
                            "reason": "unknown", "uncertain" or "new", "said": "2 car", "size": [w, h]}]}]}

        The group with the most doubt is first. None has over 24 frames, and its least typical one is last.
        The groups stay the same from one request to the next, until a new frame is collected.
        """
        if (review := self._review) is None:
            return {"collecting": False, "waiting": 0, "labels": [], "new_labels": False, "groups": []}
        groups, (labels, may_add) = review.groups(), review.labels()
        return {
            "collecting": True,
            "waiting": sum(map(len, groups)),
            "labels": labels if any(group[0].suggested for group in groups) else [],
            "new_labels": may_add,
            "groups": [_group(group, labels) for group in groups],
        }

    def picture(self) -> bytes | str:
        """`GET /review/picture?id=ID` gives a JPEG of at most 240 px, and with `&full=1` the whole picture.

        The model's boxes, mask or defect are drawn on it, unless `&plain=1`. A frame that is gone gives 404.
        """
        query, review = bottle.request.query, self._required()
        record = review.store.get(query.id)
        if record is None or not record.picture(review.store.folder).exists():
            return failure(404, "That frame is gone.")
        image = review.picture(record, None if query.full else THUMBNAIL_PX)
        if (layer := record.layer(review.store.folder)).exists() and not query.plain:
            with Image.open(layer) as stored:
                image.paste(colours := stored.resize(image.size, BILINEAR), mask=colours)
        if record.boxes and not query.plain:
            labels = [box["label"] for box in record.boxes]
            xyxy = (np.array([box["xyxy"] for box in record.boxes]) * (image.size * 2)).tolist()
            image = draw_boxes(image, xyxy, labels, list(map(colour_of, labels)))
        return jpeg(as_jpeg(image, 90 if query.full else 75))

    def confirm(self) -> dict[str, Any]:
        """`POST /review/confirm` takes {"frames": [ID, ...]}: a group, or any part of one.

        With a "label" too it relabels them; without, each gets its suggestion. For boxes and masks it means
        that those are right. It gives {"done": 8, "waiting": 49}. Frames that no longer wait are passed over,
        so a repeated or stale request gives "done": 0 and adds no step to undo.
        """
        return self._reply(self._required().confirm(_frames(), text("label") or None))

    def discard(self) -> dict[str, Any]:
        """`POST /review/discard` takes {"frames": [ID, ...]}, and answers as `confirm` does."""
        return self._reply(self._required().discard(_frames()))

    def photos(self) -> Any:
        """`GET /photos` gives a zip of all that was collected, taught and saved, as `fetch` lays it out.

        It needs no --collect. It may be large and is made as it is sent, so follow a link to it.
        """
        from edge.sinks.collect.archive import zipped  # Few runs need these.
        from edge.sinks.collect.inventory import Inventory

        return attachment(zipped(Inventory(self._places, self._metadata())), "fetched.zip")

    def _reply(self, done: int) -> dict[str, Any]:
        return {"done": done, "waiting": len(self._required().waiting())}

    def _required(self) -> Review:
        if self._review is None:
            raise UserError("This camera collects no frames. Start it with --collect.")
        return self._review


def _frames() -> list[str]:
    if not isinstance(frames := body()["frames"], list):
        raise TypeError("frames")
    return frames


def _group(records: list[Record], labels: list[str]) -> dict[str, Any]:
    first = records[0]
    shown = ("region", "time", "reason", "said", "size")
    return {
        "suggested": first.suggested if first.suggested in labels else None,
        "title": ", ".join(sorted({box["label"] for box in first.boxes or []})) or first.said,
        "frames": [{"id": each.name, **{key: getattr(each, key) for key in shown}} for each in records],
    }
