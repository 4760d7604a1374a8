"""What describes a YOLO set: its data.yaml, and the files that name its classes."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from edge.core.errors import UserError
from edge.data.boxes import class_name
from edge.data.boxes.contents import Contents
from edge.data.boxes.data_yaml import YAML
from edge.data.boxes.parsing import json_in, lines_in, parsing, text_in, yaml_in

NAME_LISTS = re.compile(r".*\.names|_darknet\.labels|_?classes\.txt|labels\.txt|notes\.json", re.IGNORECASE)


class Description(NamedTuple):
    path: Path
    # By class number.
    names: dict[int, str]
    # Whether each line has a pose after its box.
    has_keypoints: bool = False


def description_of(folder: Path, contents: Contents) -> Description:
    """The nearest one in or above a folder of labels, unless DATA is one."""
    if contents.named and contents.named.suffix.lower() in YAML:
        return _from_yaml(contents.named)
    for files in contents.files_above(folder):
        yamls = [path for path in files if path.suffix.lower() in YAML and _has_names(path)]
        found = [_from_yaml(path) for path in sorted(yamls, key=lambda path: path.stem.lower() != "data")]
        if len(found) > 1 and found[0].path.stem.lower() != "data" and found[0].names != found[1].names:
            raise UserError(f"{found[0].path} and {found[1].path.name} name other classes. Name one as DATA.")
        lists = (_from_list(path) for path in files if NAME_LISTS.fullmatch(path.name))
        if description := next(iter(found), None) or next((each for each in lists if each.names), None):
            return description
    return Description(folder, {})


def _has_names(path: Path) -> bool:
    return bool(re.search(r"""(?m)(?:^|[\r{,])\s{0,20}["']?names["']?[ \t]*:""", text_in(path)))


def _from_yaml(path: Path) -> Description:
    fields = yaml_in(path)
    with parsing(path):
        names = fields.get("names") or []
        if isinstance(names, str):
            raise ValueError("`names` must be a list, such as [cat, dog]")
        numbered = names.items() if isinstance(names, dict) else enumerate(names)
        return Description(
            path, {int(number): class_name(name) for number, name in numbered}, "kpt_shape" in fields
        )


def _from_list(path: Path) -> Description:
    if path.suffix.lower() != ".json":
        return Description(path, dict(enumerate(map(class_name, lines_in(path)))))
    with parsing(path):
        categories = json_in(path).get("categories", [])
        return Description(path, {int(each["id"]): class_name(each["name"]) for each in categories})
