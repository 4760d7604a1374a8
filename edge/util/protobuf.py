"""The little of protobuf that reading and teaching an ONNX file need, as a board has no onnx package."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

VARINT, BYTES = 0, 2


class Field(NamedTuple):
    number: int
    # Empty for a varint.
    payload: memoryview
    whole: memoryview
    # A varint's value, or else the payload's length.
    value: int


def fields(message: bytes | memoryview) -> Iterator[Field]:
    """ONNX's models, graphs and our tensors have only varints and length-delimited fields."""
    view, start = memoryview(message), 0
    while start < len(view):
        tag, position = _varint(view, start)
        value, position = _varint(view, position)
        if tag & 7 not in (VARINT, BYTES):
            raise ValueError("not an ONNX model")
        end = position + value * (tag & 7 == BYTES)
        yield Field(tag >> 3, view[position:end], view[start:end], value)
        start = end


def field(number: int, payload: bytes) -> bytes:
    return _as_varint(number << 3 | BYTES) + _as_varint(len(payload)) + payload


def integer(number: int, value: int) -> bytes:
    return _as_varint(number << 3 | VARINT) + _as_varint(value)


def changed(message: bytes, path: Sequence[int], change: Callable[[bytes], bytes]) -> bytes:
    """With `change` made to every message that these fields' numbers lead to."""
    if not path:
        return change(message)
    return b"".join(
        field(each.number, changed(bytes(each.payload), path[1:], change))
        if each.number == path[0]
        else each.whole
        for each in fields(message)
    )


def _varint(message: memoryview, position: int) -> tuple[int, int]:
    value = 0
    for count in range(10):
        byte = message[position + count]
        value |= (byte & 0x7F) << (7 * count)
        if byte < 0x80:
            return value, position + count + 1
    raise ValueError("not an ONNX model")


def _as_varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _as_varint(value >> 7)
