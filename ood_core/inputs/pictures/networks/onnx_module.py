"""A user's ONNX network as a torch module without gradients, and as a pack's network."""

import hashlib
import re
from collections.abc import Collection, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed
from ood_core.inputs.models import onnx_files
from ood_core.inputs.models.onnx_export import strip_notes
from ood_core.inputs.models.onnx_networks import open_session, run_batches
from ood_core.inputs.pictures.networks.anatomy import MOST_STAGES, WIDEST_STAGE
from ood_core.inputs.pictures.networks.torch_model import TorchModel
from ood_core.inputs.pictures.records import Anatomy, ModelSpec


class _Graph:
    """A copy of a model, to which nodes are added. Each works alike in every opset from 7 on."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = deepcopy(model)
        self.graph = self.model.graph
        for value in (*self.graph.input, *self.graph.initializer, *self.graph.value_info):
            value.name = self.own(value.name)
        for node in self.graph.node:
            node.input[:], node.output[:] = map(self.own, node.input), map(self.own, node.output)
        del self.graph.output[:]

    @staticmethod
    def own(name: str) -> str:
        """Its tensor's name, if that is one of a pack's."""
        return f"{name}/own" if re.fullmatch(r"inputs|features|logits|stage\d+", name) else name

    def add(self, operation: str, *inputs: str, to_name: str = "", **settings: Any) -> str:
        name = to_name or f"added/{len(self.graph.node)}"
        self.graph.node.append(
            helper.make_node(operation, [*map(self.own, inputs)], [name], **settings)
        )
        return name

    def constant(self, values: Any) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.asarray(values, np.float32)))

    def floats(self, tensor: str) -> str:
        return self.add("Cast", tensor, to=TensorProto.FLOAT)

    def give(self, name: str, tensor: str) -> None:
        self.add("Flatten", self.floats(tensor), to_name=name)
        self.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))

    def pooled(self, maps: str) -> str:
        """Each channel's mean and deviation, as `torch_model.pooled` has them."""
        mean = self.add("GlobalAveragePool", maps := self.floats(maps))
        gaps = self.add("Sub", maps, mean)
        variance = self.add("GlobalAveragePool", self.add("Mul", gaps, gaps))
        return self.add("Concat", mean, self.add("Sqrt", variance), axis=1)

    def take_pixels(self, taken: onnx.ValueInfoProto, mean: Any, std: Any, turned: bool) -> None:
        """From N x H x W x C pixels, called `inputs`, in place of what it has `taken`."""
        first = len(self.graph.node)
        self.graph.node.append(helper.make_node("Identity", ["inputs"], ["added/pixels"]))
        centred = self.add("Sub", "added/pixels", self.constant(mean))
        pixels = self.add("Div", centred, self.constant(std))
        if (kind := onnx_files.dtype_of(taken)).kind in "iu":  # a cast rounds down
            pixels = self.add("Add", pixels, self.constant(0.5))
        pixels = self.add("Transpose", pixels, perm=[0, 1, 2, 3] if turned else [0, 3, 1, 2])
        to = helper.np_dtype_to_tensor_dtype(kind)
        self.add("Cast", pixels, to_name=self.own(taken.name), to=to)
        nodes = [*self.graph.node]
        kept = [each for each in self.graph.input if each.name != self.own(taken.name)]
        shape = [onnx_files.sizes_of(taken)[0] or "rows", None, None, None]
        del self.graph.node[:], self.graph.input[:]
        self.graph.node.extend([*nodes[first:], *nodes[:first]])
        self.graph.input.append(helper.make_tensor_value_info("inputs", TensorProto.FLOAT, shape))
        self.graph.input.extend(kept)


class OnnxModule(nn.Module):
    """What the file computes passes through modules that do nothing, for hooks to see."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        if spec.weights or spec.arguments:
            raise ExplorerError("An ONNX file is the whole model: drop ⟦weights⟧ and ⟦model_args⟧.")
        self._model = model = onnx_files.read_graph(Path(spec.model))
        self._taken, *others = onnx_files.inputs_of(model)
        if others or len(sizes := onnx_files.sizes_of(self._taken)[1:]) != 3:
            raise ExplorerError(f"{spec.model} takes more than a batch of pictures: export it so.")
        self._turned = sizes[2] in (1, 3) and sizes[0] not in (1, 3)  # as Keras has them
        self.in_channels, *size = np.roll(sizes, self._turned).tolist()
        self.size = tuple(size) if all(size) else None

        outputs = [each.name for each in model.graph.output]
        if spec.output and spec.output not in outputs:
            raise ExplorerError(
                f"The model has no output {spec.output}: give ⟦model_output⟧ {listed(outputs)}."
            )
        layers = {name: onnx_files.last_layer(model.graph, name) for name in outputs}
        usual = ("logits", *(name for name in outputs if layers[name][1]), outputs[0])
        output = spec.output or next(name for name in usual if name in outputs)
        self._logits, features, self._head = layers[output]
        self.tensors = [name for node in reversed(model.graph.node) for name in node.output]
        if spec.layer and spec.layer not in self.tensors:
            raise ExplorerError(
                f"The model has no tensor {spec.layer}: give ⟦layer⟧ one of, from the last, "
                f"{listed(self.tensors, 12)}."
            )
        self.features = spec.layer or features or output
        self.has_features = bool(spec.layer or features)
        self._head = self._head if self.features == features else []
        inferred = onnx.shape_inference.infer_shapes(model).graph
        sizes_of = {
            it.name: onnx_files.sizes_of(it) for it in (*inferred.value_info, *inferred.output)
        }
        self._rank = len(sizes_of.get(self.features, ()))
        self._is_binary = sizes_of.get(self._logits, [])[1:] == [1]
        maps = onnx_files.stage_tensors(model.graph)
        narrow = [it for it in maps if max(sizes_of.get(it, [])[1:2], default=0) <= WIDEST_STAGE]
        self._stages = narrow[-MOST_STAGES:]

        stages = range(1, len(self._stages) + 1)
        self._session = open_session(self.as_onnx([0], [1], stages), spec.model)
        digest = hashlib.sha256(model.graph.SerializeToString()).digest()
        self.register_buffer("digest", torch.tensor([*digest]))
        self.stage = nn.ModuleDict({str(at): nn.Identity() for at in stages})
        self.penultimate = nn.Identity()
        self.head: nn.Module | None = None
        if self._head:
            self.head = nn.utils.skip_init(nn.Linear, *self._head[0].shape[::-1])
            self.head.weight.data, self.head.bias.data = map(torch.tensor, self._head)

    def as_onnx(self, mean: Any, std: Any, stages: Collection[int], logits: bool = True) -> bytes:
        """In the form of a pack's network."""
        graph, features = _Graph(self._model), self.features
        graph.take_pixels(self._taken, mean, std, self._turned)
        if self._rank == 3:  # a transformer's tokens
            features = graph.add("Transpose", features, perm=[0, 2, 1])
        if self._rank > 2:
            features = graph.add("GlobalAveragePool", graph.floats(features))
        graph.give("features", features)
        if logits:
            own = graph.floats(self._logits if self.has_features else features)
            if self._is_binary:  # one logit speaks for the second class
                own = graph.add("Concat", graph.add("Sub", own, own), own, axis=1)
            graph.give("logits", own)
        for stage in sorted(stages):
            graph.give(f"stage{stage}", graph.pooled(self._stages[stage - 1]))
        strip_notes(graph.model)
        return graph.model.SerializeToString()

    def forward(self, batch: Tensor) -> Tensor:
        pixels = np.ascontiguousarray(batch.detach().permute(0, 2, 3, 1).cpu().numpy())
        made = run_batches(self._session, {"inputs": pixels})
        features, logits, *stages = (torch.from_numpy(it).to(batch.device) for it in made)
        for tap, stage in zip(self.stage.values(), stages, strict=True):
            tap(stage)
        self.penultimate(features)
        return self.head(features) if self.head else logits

    def anatomy(self, batch: Tensor) -> Anatomy:
        return Anatomy(
            features="head" if self.head else "penultimate",
            before=True,
            last_linear="head" if self.head else None,
            stages=tuple(f"stage.{name}" for name in self.stage),
            outputs=self(batch).shape[1],
        )


class OnnxBacked(TorchModel):
    """Its network is a harness around an `OnnxModule`, which torch cannot export."""

    def as_onnx(self, shape: Sequence[int], stages: Collection[int]) -> bytes:
        harness: Any = self.network
        mean, std = (it.flatten().tolist() for it in harness.standardise.buffers())
        return harness.body.as_onnx(mean, std, stages, logits=harness.head is None)
