"""Which folders of shots belong to a model. Each lists its models, as a folder's name proves nothing."""

from __future__ import annotations

import contextlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from edge.core.metadata import ModelMetadata, require_known_version
from edge.data.folders import subfolders
from edge.data.provenance import Lineage, PhotoSet
from edge.util.files import numbered, write_whole
from edge.util.text import file_name

FORMAT_VERSION = 1
# Hidden, as the folder is also a set of photos to train on.
MODELS_NAME = ".models.json"
# Written by the first fetch. It tells a shot that was deleted from one that was lost with the whole folder.
ORIGIN_NAME = ".origin"
CACHE_NAME = "taught.json"
MOST_NAME_LETTERS = 50
DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError)


class ShotFolders:
    """A model learns from the folders of the models that it succeeds, and adds only to its own.

    So what a model from `teach` is shown never reaches the model that it came from, or that one's others.
    """

    def __init__(self, metadata: ModelMetadata, given: Path | None, root: Path) -> None:
        """A `given` folder is used alone, whichever model it belongs to. Nothing is written yet."""
        self.lineage, self.base = Lineage.of(metadata), given or root
        self._given, self._name, self._claimed = given, metadata.trained_on, False
        self._find()

    def refresh(self) -> None:
        """The model that this one replaces may have made its first folder since."""
        if not self._claimed:
            self._find()

    def _find(self) -> None:
        mine, namesake = self.lineage, self.base / file_name(self._name)
        own, inherited, foreign = [], [], []
        for folder in [self._given] if self._given else subfolders(self.base) if self.base.is_dir() else []:
            models = models_of(folder)
            earlier = [model for model in models if mine.succeeds(model)]
            if any(model.succeeds(mine) for model in earlier) or (not models and folder == namesake):
                own.append(folder)
            elif earlier:
                inherited.append(folder)
            elif models and folder in (namesake, self._given):
                foreign.append(folder)
        self.own = self._given or next(iter(own), None)
        self.used = [self._given] if self._given else inherited + own[::-1]
        # Another model's, which the user may take for this one's.
        self.foreign = next(iter(foreign), None)

    @property
    def cache(self) -> Path:
        """A model with no shots of its own makes no folder just for this."""
        return self.own / CACHE_NAME if self.own else self.used[-1] / f".{self.lineage.name}.{CACHE_NAME}"

    def claim(self) -> Path:
        """The folder for new shots, which now lists this model."""
        if self.own and self._claimed and (self.own / MODELS_NAME).exists():
            return self.own
        self._find()  # Another camera may have made or taken one since.
        if self.own is None:
            self.own = _new_folder(self.base / file_name(self._name[:MOST_NAME_LETTERS] or "shots"))
            self.used = [*self.used, self.own]
        models = models_of(self.own)
        # Naming a folder lends its shots, and does not give them away.
        if not (self._given and models) and self.lineage.name not in (model.name for model in models):
            models.append(self.lineage)
        stored = json.dumps({"format_version": FORMAT_VERSION, "models": models}).encode()
        if not (self.own / MODELS_NAME).is_file() or (self.own / MODELS_NAME).read_bytes() != stored:
            write_whole(self.own / MODELS_NAME, stored)
        self._claimed = True
        return self.own


def _new_folder(wanted: Path) -> Path:
    wanted.parent.mkdir(parents=True, exist_ok=True)
    names = numbered(wanted)
    while True:
        with contextlib.suppress(FileExistsError):
            (folder := next(names)).mkdir()
            return folder


def models_of(folder: Path) -> list[Lineage]:
    with contextlib.suppress(*DAMAGE):
        stored = json.loads((folder / MODELS_NAME).read_bytes())
        require_known_version(stored["format_version"], FORMAT_VERSION, folder / MODELS_NAME)
        return [_lineage(model) for model in stored["models"]]
    with contextlib.suppress(*DAMAGE):
        cache = json.loads((folder / CACHE_NAME).read_bytes())
        return [_lineage(cache["model"]) if "model" in cache else Lineage.of(_base_of_format_1(cache))]
    return []


def _lineage(stored: list[Any]) -> Lineage:
    name, ancestors, sets = stored
    return Lineage(name, ancestors, [PhotoSet(*photos) for photos in sets])


def _base_of_format_1(cache: dict[str, Any]) -> ModelMetadata:
    """It holds the metadata as the shots left it."""
    stored, added = cache["record"], {shot["label"] for shot in cache["shots"].values()}
    metadata = ModelMetadata.from_stored(stored)
    labels, taught = (
        [label for label in names if label not in added]
        for names in (metadata.labels, stored["head"]["taught"])
    )
    return replace(metadata, labels=labels, head={"taught": taught})
