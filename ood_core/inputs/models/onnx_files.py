"""A user's ONNX file: where its features are, or its probabilities if it takes a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pandas as pd
from onnx import helper, numpy_helper

from ood_core.base.arrays import Array, Floats
from ood_core.base.errors import ExplorerError
from ood_core.base.stats.softmax import softmax
from ood_core.inputs.models.onnx_networks import open_session, run_batches
from ood_core.inputs.models.user_code import blaming

LARGEST_FILE = 2**31 - 2**20  # protobuf's limit, with room for the nodes that are added


def read_graph(path: Path, with_weights: bool = True) -> onnx.ModelProto:
    """Its weights may be in files beside it. onnx itself refuses any elsewhere."""
    if not path.is_file():
        raise ExplorerError(f"There is no file {path}: say where it is with ⟦model⟧.")
    with blaming(f"{path} cannot be read as ONNX", "export it again, and keep any .data beside it"):
        model = onnx.load(path, "protobuf", load_external_data=with_weights)
        if not (model.graph.output and inputs_of(model)):
            raise ValueError("it has no inputs or no outputs")
        if sum(it.ByteSize() for it in model.graph.initializer) > LARGEST_FILE:
            raise ExplorerError(f"{path} holds over 2 GB: build from a table of its features.")
    return model


def inputs_of(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """Older exporters list the weights among them."""
    weights = {each.name for each in model.graph.initializer}
    return [each for each in model.graph.input if each.name not in weights]


def sizes_of(value: onnx.ValueInfoProto) -> list[int]:
    """0 for an axis of any size."""
    return [max(0, axis.dim_value) for axis in value.type.tensor_type.shape.dim]


def dtype_of(value: onnx.ValueInfoProto) -> np.dtype[Any]:
    return helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)


def takes_pictures(path: Path) -> bool:
    return any(len(sizes_of(each)) > 2 for each in inputs_of(read_graph(path, with_weights=False)))


class OnnxClassifier:
    """With scikit-learn's names. It takes one matrix, or an input for each column."""

    def __init__(self, path: Path) -> None:
        model = read_graph(path)
        self._inputs = inputs_of(model)
        self._session = open_session(model.SerializeToString(), str(path))
        if len(self._inputs) > 1:
            self.feature_names_in_ = [each.name for each in self._inputs]
        else:
            self.n_features_in_ = sizes_of(self._inputs[0])[-1]
        listing = (it for node in model.graph.node for it in node.attribute)
        labels = [it for it in listing if it.name.startswith("classlabels")]
        self.classes_ = [it.decode() for it in labels[-1].strings] if labels else []
        self.classes_ = self.classes_ or [*map(str, labels[-1].ints if labels else ())]

    def predict_proba(self, rows: pd.DataFrame | Array) -> Floats:
        feeds = {}
        for each in self._inputs:
            values = rows[[each.name]] if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows)
            if dtype_of(each).kind == "O":
                values = values.astype("str").fillna("")
            own = np.ascontiguousarray(values.to_numpy(dtype_of(each)))
            feeds[each.name] = own.ravel() if len(sizes_of(each)) == 1 else own
        made = [_matrix(each, self.classes_) for each in run_batches(self._session, feeds)]
        scores = next(each for each in reversed(made) if each.dtype.kind == "f")
        scores = scores.reshape(len(rows), -1)
        if scores.shape[1] == 1:
            raise ExplorerError("The ONNX file gives one number a row: export one for each class.")
        are_shares = scores.min() > -1e-6 and np.allclose(scores.sum(axis=1), 1, atol=0.01)
        return scores.clip(0) if are_shares else softmax(scores)


def _matrix(made: Any, classes: Sequence[str]) -> Array:
    """skl2onnx gives each row's probabilities as a dict, by default."""
    if not isinstance(made[0], dict):
        return np.asarray(made)
    return pd.DataFrame(list(made)).rename(columns=str)[list(classes)].to_numpy()


# What may follow the last layer, and leaves the order of the classes as it is.
_AFTER_LOGITS = {"Softmax", "LogSoftmax", "Sigmoid", "Identity", "Cast", "Flatten", "Reshape"}
_AFTER_LOGITS |= {"Squeeze", "QuantizeLinear", "DequantizeLinear"}


def _setting(node: onnx.NodeProto, name: str, default: Any) -> Any:
    own = (helper.get_attribute_value(it) for it in node.attribute if it.name == name)
    return next(own, default)


def last_layer(graph: onnx.GraphProto, output: str) -> tuple[str, str | None, list[Floats]]:
    """The logits' tensor, ahead of any softmax; its layer's input; and its weight and bias."""
    makers = {name: node for node in graph.node for name in node.output}
    stored = {each.name: each for each in graph.initializer}
    logits = output
    while logits in makers and makers[logits].op_type in _AFTER_LOGITS:
        logits = makers[logits].input[0]
    node, added = makers.get(logits), []
    if node and node.op_type == "Add":
        added = [name for name in node.input if name in stored]
        node = next((makers.get(name) for name in node.input if added and name not in stored), None)
    if not node or node.op_type not in ("Gemm", "MatMul"):
        return logits, None, []
    features, *parts = (*filter(None, node.input), *added)
    scaled = any(_setting(node, name, 1) != 1 for name in ("alpha", "beta"))
    if scaled or not set(parts) <= set(stored):  # as in a quantised network
        return logits, features, []
    weight, *biases = (numpy_helper.to_array(stored[name]).astype(np.float32) for name in parts)
    weight = weight if _setting(node, "transB", 0) else weight.T
    return logits, features, [weight, sum(map(np.ravel, biases), np.zeros_like(weight[:, 0]))]


def stage_tensors(graph: onnx.GraphProto) -> list[str]:
    """The last feature map of each size: what a strided layer is given."""
    halvings: dict[str, int] = {}  # of the tensors that follow the first convolution
    stages: dict[int, str] = {}
    for node in graph.node:
        before = [halvings[name] for name in node.input if name in halvings]
        strides = node.op_type != "ConvTranspose" and max(_setting(node, "strides", [1])) > 1
        if before and strides:
            stages[max(before)] = node.input[0]
        if before or node.op_type == "Conv":
            halvings |= dict.fromkeys(node.output, max(before, default=0) + strides)
    return [stages[level] for level in sorted(stages)]
