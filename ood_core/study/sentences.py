"""A study's sentences: its own, or those of a public set, which are found by their digests."""

from collections.abc import Mapping

import pandas as pd

from ood_core.rows.public_sets import sentences_by_digest
from ood_core.study.manifest import Manifest
from ood_core.study.view_part import TEXT


def public_sentences(manifest: Manifest) -> Mapping[int, str]:
    name = manifest.train.sentence_set
    return sentences_by_digest(name) if name else {}


def sentences_of(table: pd.DataFrame, manifest: Manifest) -> list[str]:
    """One for each of the table's rows, which is empty where none is at hand."""
    own, public = table[TEXT] if TEXT in table else [""] * len(table), public_sentences(manifest)
    pairs = zip(own, table["digest"].tolist(), strict=True)
    return [text or public.get(digest, "") for text, digest in pairs]
