"""What every command shares: --json, checked options, and errors without a traceback."""

from __future__ import annotations

import argparse
import contextlib
import io
import json
import math
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from edge.core.errors import UserError, say
from edge.util.stopping import Stopped, guarded

MODEL_HELP = "a .pt, .tflite, .onnx or .trt file, a folder of them, or a shipped model such as `pretrained`"
STDOUT, STDERR = 1, 2
# Set on the arguments: the options that the command line gave.
TYPED = "typed"


class Typed(argparse.Action):
    """Stores a value, and that it was given. Repeating an option adds to its list, or else is refused."""

    def __init__(self, cure: str = "Leave one out", **settings: Any) -> None:
        super().__init__(**settings)
        self.cure = cure

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        typed, earlier = getattr(namespace, TYPED, ()), getattr(namespace, self.dest)
        if self.dest in typed and self.nargs == "+":
            values = earlier + values
        elif self.dest in typed and values != earlier:
            # The values are not repeated, as they may hold passwords.
            raise argparse.ArgumentError(self, f"it can be given only once. {self.cure}")
        setattr(namespace, self.dest, values)
        setattr(namespace, TYPED, {*typed, self.dest})


class Parser(argparse.ArgumentParser):
    """It drops no option, where argparse keeps only the last of two."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register("action", None, Typed)


def number(kind: type, low: float, high: float = math.inf) -> Callable[[str], Any]:
    """An argparse type for a number within bounds."""

    def parse(text: str) -> Any:
        value = kind(text)
        if not low <= value <= high:
            bounds = f"at least {low}" if high == math.inf else f"from {low} to {high}"
            raise argparse.ArgumentTypeError(f"{text} is out of range: it must be {bounds}")
        return value

    parse.__name__ = kind.__name__
    return parse


class Percentage(float):
    """A share from 0 to 1, which prints as it is typed."""

    def __str__(self) -> str:
        return f"{100 * self:g}%"


def percentage(text: str) -> Percentage:
    """An argparse type. The sign is required, as 0.5 could mean a half or half a percent."""
    if not text.endswith("%"):
        raise argparse.ArgumentTypeError(f"{text} needs a percent sign, as in 5%")
    return Percentage(number(float, 0, 100)(text[:-1]) / 100)


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def report(arguments: argparse.Namespace, result: Any, text: str) -> None:
    print(json.dumps(result) if arguments.json else text, flush=True)


def run_command(command: Callable[[argparse.Namespace], int], arguments: argparse.Namespace) -> int:
    try:
        with _native_output_to_stderr(), guarded():
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(errors="backslashreplace")
            return command(arguments)
    except UserError as error:
        say(f"error: {error}")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        say(f"error: {error}. Check the path, its permissions and the free space.")
    except KeyboardInterrupt as stop:
        say("Interrupted.")
        return stop.status if isinstance(stop, Stopped) else 130
    return 2


@contextlib.contextmanager
def _native_output_to_stderr() -> Iterator[None]:
    """TensorRT and nvarguscamerasrc print messages to standard output, which is kept for `sys.stdout`."""
    with contextlib.ExitStack() as stack:
        # Either may be closed.
        with contextlib.suppress(OSError):
            os.fstat(STDERR)
            results = os.dup(STDOUT)
            if _prints_to(STDOUT):
                # For good, as C's buffers are flushed, and libraries take their leave, only at the exit.
                sys.stdout.flush()
                sys.stdout = os.fdopen(results, "w", 1, encoding=sys.stdout.encoding, closefd=False)
            else:
                stack.callback(os.close, results)
                stack.callback(os.dup2, results, STDOUT)
            os.dup2(STDERR, STDOUT)
        yield


def _prints_to(descriptor: int) -> bool:
    """Not so if a program that calls us collects what we print."""
    try:
        return sys.stdout.fileno() == descriptor
    except (AttributeError, OSError, ValueError):
        return False
