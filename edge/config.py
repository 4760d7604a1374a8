"""Taking a command's options from a TOML file."""

from __future__ import annotations

import argparse
import difflib
import os
from pathlib import Path
from typing import Any

from edge.errors import FIELD_CURE, UserError, require
from edge.text import read_text

# Set on the arguments: the options that the command line gave.
TYPED = "typed"


class Typed(argparse.Action):
    """Stores a value, and that it was given. An option that takes several may also be repeated."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        setattr(namespace, self.dest, getattr(namespace, self.dest) + values if self.nargs == "+" else values)
        setattr(namespace, TYPED, {*getattr(namespace, TYPED, ()), self.dest})


def apply_config(arguments: argparse.Namespace, parser: argparse.ArgumentParser) -> None:
    """Fills in what was not typed from `arguments.config`, which may hold the options of `parser`."""
    path: Path | None = arguments.config
    if path is None:
        return
    tomli = require("tomli", FIELD_CURE)
    try:
        stored = tomli.loads(read_text(path))
    except tomli.TOMLDecodeError as error:
        raise UserError(f"{path} is not TOML: {error}. Write lines such as: max-fps = 10") from error
    options = {action.dest: action for action in parser._actions if action.dest not in ("help", "config")}
    for key, value in stored.items():
        name = key.lower().lstrip("-").replace("-", "_")
        if name not in options:
            near = "".join(
                f" Is it {n.replace('_', '-')}?" for n in difflib.get_close_matches(name, options, 1)
            )
            raise UserError(
                f"{path}: `{key}` is not an option.{near} Keys are the options' names, with no [table]."
            )
        try:
            parsed = _parsed(options[name], value)
        except (argparse.ArgumentTypeError, ValueError) as error:
            raise UserError(f"{path}: `{key}` is wrong: {error}. See --help.") from error
        # A switch can only be typed to turn it on.
        typed = (
            getattr(arguments, name) if options[name].nargs == 0 else name in getattr(arguments, TYPED, ())
        )
        if not typed:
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
    if any(isinstance(item, (dict, list)) for item in items):
        raise ValueError("it cannot be a table")
    texts = [str(item) for item in items]
    if option.nargs != "+" and len(texts) != 1 and option.dest != "crop":
        raise ValueError("it takes one value")
    convert: Any = option.type or str
    values = [
        convert(os.path.expanduser(text)) for text in (texts if option.nargs == "+" else [",".join(texts)])
    ]
    if option.choices and values[0] not in option.choices:
        raise ValueError(f"it must be one of {', '.join(map(str, option.choices))}")
    return values if option.nargs == "+" else values[0]
