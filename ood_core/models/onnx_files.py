"""Finds whether an ONNX network has a tensor whose values are to be read from another file.

ONNX Runtime has no setting that forbids that, and the service's install lacks the onnx package.
"""

from collections.abc import Iterator

# The fields of onnx.proto, by number, through which a tensor can be reached.
HOLDERS: dict[str, dict[int, str]] = {
    "Model": {7: "Graph", 20: "TrainingInfo", 25: "Function"},
    "TrainingInfo": {1: "Graph", 2: "Graph"},
    "Function": {7: "Node", 11: "Attribute"},
    "Graph": {1: "Node", 5: "Tensor", 15: "SparseTensor"},
    "Node": {5: "Attribute"},
    "Attribute": {
        **dict.fromkeys([5, 10], "Tensor"),
        **dict.fromkeys([6, 11], "Graph"),
        **dict.fromkeys([22, 23], "SparseTensor"),
    },
    "SparseTensor": {1: "Tensor", 2: "Tensor"},
    "Tensor": {},
}
EXTERNAL_DATA = 13  # the field of a tensor that names its file
_NUMBER, _SIZED, _WIDTHS = 0, 2, {1: 8, 5: 4}  # the kinds of field in protobuf's encoding


def _number(data: memoryview) -> tuple[int, memoryview]:
    """The one that `data` begins with, and the rest."""
    value = 0
    for at, byte in enumerate(data[:10]):
        value |= (byte & 127) << 7 * at
        if byte < 128:
            return value, data[at + 1 :]
    raise ValueError("a number has no end")


def _sized_fields(message: memoryview) -> Iterator[tuple[int, memoryview]]:
    while message:
        tag, message = _number(message)
        field, kind = divmod(tag, 8)
        if tag >= 2**32 or kind not in (_NUMBER, _SIZED, *_WIDTHS):  # others may read it otherwise
            raise ValueError("a field is of no known kind")
        size, message = (_WIDTHS[kind], message) if kind in _WIDTHS else _number(message)
        if kind == _SIZED:
            yield field, message[:size]
        message = message if kind == _NUMBER else message[size:]


def names_files(network: bytes) -> bool:
    """Raises ValueError if it is not ONNX."""
    waiting = [("Model", memoryview(network))]
    while waiting:
        kind, message = waiting.pop()
        for field, content in _sized_fields(message):
            if (kind, field) == ("Tensor", EXTERNAL_DATA):
                return True
            if field in HOLDERS[kind]:
                waiting.append((HOLDERS[kind][field], content))
    return False
