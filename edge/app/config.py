"""Taking a command's options from a TOML file, and from the environment."""

from __future__ import annotations

import argparse
import difflib
import os
import shlex
from pathlib import Path
from typing import Any

from edge.core.errors import FIELD_CURE, UserError, require
from edge.system.places import OPTIONS_VARIABLE
from edge.util.command import TYPED
from edge.util.text import read_text

# A TOML array serves for the value of these too.
COMMA_SEPARATED = ("crop", "mean", "std", "input_size")
# Beside the options of type Path, these may begin with the home folder's ~. In a name it is only text.
PATH_LIKE = ("engine", "source", "labels", "command")
# What the page notes for itself in the file that it writes.
PAGE_TABLE = "page"
REGION_CURE = "To watch several parts, name each with --region NAME=L,T,R,B"


def apply_config(arguments: argparse.Namespace, parser: argparse.ArgumentParser) -> None:
    """Fills in the options of `parser` that were not typed: from the environment, else from --config."""
    _apply_environment(arguments, parser)
    if arguments.config is not None:
        apply_file(arguments.config, arguments, parser)


def _apply_environment(arguments: argparse.Namespace, parser: argparse.ArgumentParser) -> None:
    try:
        words = shlex.split(os.environ.get(OPTIONS_VARIABLE, ""))
    except ValueError as error:
        raise UserError(
            f"${OPTIONS_VARIABLE} cannot be split into words ({error}). Check its quotes."
        ) from error
    given = parser.parse_args(words)
    for option in parser._actions:
        if _is_typed(option, given) and not _is_typed(option, arguments):
            setattr(arguments, option.dest, getattr(given, option.dest))
            setattr(arguments, TYPED, {*getattr(arguments, TYPED, ()), option.dest})


def _is_typed(option: argparse.Action, arguments: argparse.Namespace) -> bool:
    # A switch can only be typed to turn it on.
    if option.nargs == 0:
        return bool(getattr(arguments, option.dest, False))
    return option.dest in getattr(arguments, TYPED, ())


def read_toml(path: Path) -> dict[str, Any]:
    tomli = require("tomli", FIELD_CURE)
    try:
        return tomli.loads(read_text(path))
    except tomli.TOMLDecodeError as error:
        raise UserError(f"{path} is not TOML: {error}. Write lines such as: max-fps = 10") from error


def apply_file(path: Path, arguments: argparse.Namespace, parser: argparse.ArgumentParser) -> None:
    stored = read_toml(path)
    if isinstance(stored.get(PAGE_TABLE), dict):
        del stored[PAGE_TABLE]
    options = {action.dest: action for action in parser._actions if action.dest not in ("help", "config")}
    keys: dict[str, str] = {}
    for key, value in stored.items():
        name = key.lower().lstrip("-").replace("-", "_")
        if keys.setdefault(name, key) != key:
            raise UserError(f"{path}: `{keys[name]}` and `{key}` are one option. Keep one of them.")
        if name not in options:
            near = "".join(
                f" Is it {n.replace('_', '-')}?" for n in difflib.get_close_matches(name, options, 1)
            )
            raise UserError(
                f"{path}: `{key}` is not an option.{near} "
                "Keys are the options' names, with no [table] but an option's own, such as [region]."
            )
        try:
            parsed = _parsed(options[name], value)
        except (argparse.ArgumentTypeError, ValueError) as error:
            cure = "Other options must stand above the table" if isinstance(value, dict) else "See --help"
            raise UserError(f"{path}: `{key}` is wrong: {error}. {cure}.") from error
        if not _is_typed(options[name], arguments):
            setattr(arguments, name, parsed)


def _parsed(option: argparse.Action, value: Any) -> Any:
    if option.nargs == 0:
        if not isinstance(value, bool):
            raise ValueError("it must be true or false, without quotes")
        return value
    if isinstance(value, bool):
        if option.nargs != "?":
            raise ValueError("it needs a value")
        return option.const if value else option.default
    items = value if isinstance(value, list) else [value]
    if isinstance(value, dict) and option.nargs == "+":
        items = [
            f"{name}={','.join(map(str, its)) if isinstance(its, list) else its}"
            for name, its in value.items()
        ]
    if any(isinstance(item, (dict, list)) for item in items):
        raise ValueError(
            f"it is one part. {REGION_CURE}" if option.dest == "crop" else "it cannot be a table"
        )
    texts = [str(item) for item in items]
    if option.nargs != "+" and len(texts) != 1 and option.dest not in COMMA_SEPARATED:
        raise ValueError(f"it takes one value. {getattr(option, 'cure', '')}".rstrip(". "))
    convert: Any = option.type or str
    if option.type is Path or option.dest in PATH_LIKE:
        texts = list(map(os.path.expanduser, texts))
    values = list(map(convert, texts if option.nargs == "+" else [",".join(texts)]))
    if option.choices and values[0] not in option.choices:
        raise ValueError(f"it must be one of {', '.join(map(str, option.choices))}")
    return values if option.nargs == "+" else values[0]
