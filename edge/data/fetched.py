"""A board's photos, as `fetch` and the page's download lay them out. docs/improving.md has the format."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from edge.core.errors import UserError, say
from edge.core.metadata import require_known_version
from edge.data.archive import unpacked
from edge.util.files import is_hidden

FORMAT_VERSION = 1
MANIFEST = "smobilenet-photos.json"
LABELLED, UNREVIEWED, SAVED, OTHER_MODELS = "labelled", "unreviewed", "saved", "other-models"
# Beside the pictures of a folder, for boxes and masks. Roboflow looks for this name.
COCO = "_annotations.coco.json"
LABEL_STUDIO = "unreviewed.label-studio.json"


class Entry(NamedTuple):
    file: str
    # The folder of shots that it is from. None for any other photo.
    origin: str | None = None
    # The digest of its boxes or masks.
    marks: str | None = None


@dataclass
class Manifest:
    task: str | None = None
    # A key ends in the file's digest. That of a saved photo has a prefix, as it may be a shot as well.
    entries: dict[str, Entry] = field(default_factory=dict)
    # The folders of shots that were looked in, and the digests of the frames that were discarded.
    origins: list[str] = field(default_factory=list)
    discarded: list[str] = field(default_factory=list)
    # The digest of the file for Label Studio.
    label_studio: str | None = None

    def to_json(self) -> bytes:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=1).encode()

    @staticmethod
    def read(folder: Path) -> Manifest:
        try:
            stored = json.loads((folder / MANIFEST).read_bytes())
            require_known_version(stored.pop("format_version"), FORMAT_VERSION, folder / MANIFEST)
            return Manifest(**{**stored, "entries": {k: Entry(*v) for k, v in stored["entries"].items()}})
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise UserError(f"{folder / MANIFEST} is damaged. Fetch the photos into a new folder.") from error


def _fetched(path: Path) -> Path | None:
    """The folder, if `path` is such a folder, or an archive or a folder that holds nothing else."""
    if not (path := unpacked(path)).is_dir():
        return None
    inner = list(islice((each for each in path.iterdir() if not is_hidden(each.name)), 2))
    return next(filter(is_fetched, [path, *inner] if len(inner) == 1 else [path]), None)


def is_fetched(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def is_labelled_part(folder: Path) -> bool:
    return folder.name == LABELLED and is_fetched(folder.parent)


def is_model_drawn(folder: Path) -> bool:
    """Whether it is a part of a fetch whose boxes or masks a model drew, confirmed or not."""
    return (folder.name == UNREVIEWED or is_labelled_part(folder)) and (folder / COCO).exists()


def fetched_task(paths: Sequence[Path]) -> str | None:
    """That of the model for which any of them was collected."""
    folders = (path.parent if is_labelled_part(path) else _fetched(path) for path in paths)
    return next(filter(None, (Manifest.read(folder).task for folder in folders if folder)), None)


def labelled_only(paths: Sequence[Path]) -> list[Path]:
    """With each board's photos narrowed to those that a person has labelled. Other paths stay as they are."""
    kept = []
    for path in paths:
        if not (folder := _fetched(path)):
            kept.append(path)
            if path.name == UNREVIEWED and is_model_drawn(path):
                say(f"Warning: {path} is model-labelled. Uncorrected, it teaches the model's mistakes.")
        elif any(file.is_file() and file.name != COCO for file in (folder / LABELLED).rglob("[!.]*")):
            kept.append(folder / LABELLED)
        else:
            say(f"{path} has no photo that was taught or confirmed.")
    if paths and not kept:
        raise UserError("Nothing there is labelled. Review frames on the page, and fetch them again.")
    return kept
