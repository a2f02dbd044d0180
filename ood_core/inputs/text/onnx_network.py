"""A text model as a pack holds it, which runs without PyTorch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ood_core.base.arrays import Floats, Integers
from ood_core.base.progress import Progress, silent
from ood_core.base.records import Record
from ood_core.inputs.models.onnx_networks import batch_limit, open_session

BATCH_TOKENS = 1024  # padding included


class Tokenizing(Record):
    longest: int  # tokens
    padding: int  # the token's number
    prompt: str = ""
    lower_case: bool = False


class OnnxText:
    head = None  # the pack keeps it beside the training rows

    def __init__(self, network: bytes, tokenizer: str, settings: Tokenizing) -> None:
        from tokenizers import Tokenizer

        self._session, self._settings = open_session(network), settings
        self.longest = settings.longest
        self._names = [each.name for each in self._session.get_inputs()]
        self._tokenizer = Tokenizer.from_str(tokenizer)
        self._tokenizer.no_padding()
        self._marks = self._tokenizer.num_special_tokens_to_add(is_pair=False)
        self._side = (self._tokenizer.truncation or {}).get("direction", "right")
        self._tokenizer.no_truncation()

    def _encoded(self, sentence: str) -> Any:
        """Without the marks, which go on once it has been cut."""
        settings = self._settings
        text = settings.prompt + (sentence.lower() if settings.lower_case else sentence)
        return self._tokenizer.encode(text, add_special_tokens=False)

    def lengths(self, sentences: Sequence[str]) -> Integers:
        """In tokens, with the prompt's and the marks."""
        return np.array([len(self._encoded(each)) for each in sentences], int) + self._marks

    def features(self, sentences: Sequence[str], progress: Progress = silent) -> Floats:
        bare = [*map(self._encoded, sentences)]
        for each in bare:
            each.truncate(self.longest - self._marks, direction=self._side)
        tokens = [*map(self._tokenizer.post_process, bare)]
        order = np.argsort([-len(each) for each in tokens], kind="stable")
        parts, done, budget = [], 0, batch_limit(self._session, BATCH_TOKENS)
        while done < len(order):
            progress("Embedding the sentences", done / len(order))
            size = max(1, budget // max(1, len(tokens[order[done]])))
            batch = self._padded([tokens[at] for at in order[done : done + size]])
            parts.append(self._session.run(None, {name: batch[name] for name in self._names})[0])
            done += size
        return np.concatenate(parts)[np.argsort(order)]

    def _padded(self, tokens: list[Any]) -> Mapping[str, Integers]:
        for each in tokens:
            each.pad(len(tokens[0]), pad_id=self._settings.padding)
        fields = {"input_ids": "ids", "attention_mask": "attention_mask"}
        return {
            name: np.array([getattr(each, field) for each in tokens], np.int64)
            for name, field in (fields | {"token_type_ids": "type_ids"}).items()
        }
