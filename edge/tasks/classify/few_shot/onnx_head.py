"""Putting another classifier into one of our ONNX files."""

from __future__ import annotations

from edge.tasks.classify.postprocess import Head
from edge.util import protobuf

# The fields' numbers in onnx.proto.
MODEL_GRAPH, GRAPH_INITIALIZER, GRAPH_OUTPUT = 7, 5, 12
TENSOR_DIMS, TENSOR_TYPE, TENSOR_NAME, TENSOR_RAW_DATA = 1, 2, 8, 9
VALUE_NAME, SHAPE_DIM, DIM_VALUE = 1, 1, 1
# A value's type, its tensor type, and the shape in that.
VALUE_SHAPE = (2, 1, 2)
DTYPES = {1: "<f4", 10: "<f2"}


def with_head(model: bytes, head: Head) -> bytes:
    """The classifier is in floating point even in the int8 file."""
    arrays = {b"logits.weight": head.weight, b"logits.bias": head.bias}

    def initializer(message: bytes) -> bytes:
        parts = {field.number: field for field in protobuf.fields(message)}
        values = arrays.get(bytes(parts[TENSOR_NAME].payload))
        if values is None:
            return message
        dims = b"".join(protobuf.integer(TENSOR_DIMS, side) for side in values.shape)
        data = protobuf.field(TENSOR_RAW_DATA, values.astype(DTYPES[parts[TENSOR_TYPE].value]).tobytes())
        return dims + parts[TENSOR_TYPE].whole + parts[TENSOR_NAME].whole + data

    def output(message: bytes) -> bytes:
        if not any(f.number == VALUE_NAME and f.payload == b"logits" for f in protobuf.fields(message)):
            return message
        dims = (protobuf.field(SHAPE_DIM, protobuf.integer(DIM_VALUE, side)) for side in (1, len(head.bias)))
        return protobuf.changed(message, VALUE_SHAPE, lambda _: b"".join(dims))

    model = protobuf.changed(model, (MODEL_GRAPH, GRAPH_INITIALIZER), initializer)
    return protobuf.changed(model, (MODEL_GRAPH, GRAPH_OUTPUT), output)
