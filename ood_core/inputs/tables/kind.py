"""Tables of features, with or without logits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ood_core.base.arrays import Floats, Integers, Mask, blocks
from ood_core.base.errors import ExplorerError
from ood_core.base.names import counterparts, listed
from ood_core.base.progress import Progress
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.inputs.kind import Extractor, Packed, Packing, Setup
from ood_core.inputs.options import LARGEST_VALUE, LIMITS, BuildOptions, Limits
from ood_core.inputs.parts import Parts
from ood_core.inputs.sources import Piece, Source, Sources
from ood_core.inputs.tables.categories import filled, fit_coding, one_hot
from ood_core.inputs.tables.columns import Columns, Use
from ood_core.inputs.tables.damage import TableDamaging
from ood_core.inputs.tables.formats import GivenTable, given_table
from ood_core.inputs.tables.headers import LAYER, PREFIX, is_pattern, matching, series
from ood_core.inputs.tables.parts import as_table, row_cells
from ood_core.inputs.tables.pieces import table_pieces
from ood_core.inputs.tables.reader import lone_row, read_rows, read_training
from ood_core.inputs.tables.shape import Scale, TableShape
from ood_core.inputs.tables.sheet import Sheet
from ood_core.inputs.tables.stored_rows import (
    stored_cells,
    stored_logits,
    with_gaps_named,
    with_logits,
)
from ood_core.inputs.tables.usual import usual_cells
from ood_core.packs.pack import Pack
from ood_core.rows.outputs import Cells, Head, Outputs
from ood_core.rows.sets import RowSet, SetInfo, SetKind
from ood_core.study.study import Study

UNLIKE = 10  # the ratio of spreads from which named columns cannot be in one unit
DROWNING = 100  # the ratio to the median spread that no network's feature has, among so few
FEW = 3


def _moments(features: Floats) -> tuple[Floats, Floats]:
    centres = features.mean(axis=0, dtype=np.float64)
    squares = sum(((features[at] - centres) ** 2).sum(axis=0) for at in blocks(*features.shape))
    varies = features.max(axis=0) > features.min(axis=0)
    return centres, np.where(varies, np.sqrt(squares / len(features)), 0)


def _drowning(spreads: Floats) -> Floats:
    usual = np.median(spreads[spreads > 0]) if spreads.any() else 0
    return np.sort(spreads[spreads > DROWNING * usual])


def _is_drowned(spreads: Floats) -> bool:
    """Whether a few features would decide every distance alone, whatever their names."""
    loud, total = _drowning(spreads)[-FEW:] ** 2, (spreads**2).sum()
    return bool(loud.sum() > 0.9 * total or loud.max(initial=0) > total / 2)


def fit_scale(features: Floats, names: Sequence[str], wanted: bool | None) -> Scale | None:
    """Unless it is `wanted` or not, the names and the spreads decide."""
    if wanted is False:
        return None
    centres, spreads = _moments(features)
    if not (wanted or _is_drowned(spreads)):
        if not names:
            return None
        families = pd.Series(spreads**2).groupby([series(name) for name in names])
        shared = np.sqrt(families.transform("mean").to_numpy())
        layer = families.transform("size").to_numpy() >= LAYER
        unlike = shared.any() and shared.max() > UNLIKE * shared[shared > 0].min()
        ours = families.ngroups == 1 and names[0].casefold().startswith(PREFIX)
        if not (unlike or (not ours and _drowning(spreads[~layer]).any())):
            return None
        spreads = np.where(layer, shared, spreads)  # a layer keeps its own proportions
    return Scale(centres=centres.tolist(), spreads=np.where(spreads > 0, spreads, 1).tolist())


def scaled(features: Floats, scale: Scale) -> Floats:
    result = np.empty_like(features)
    centres, spreads = np.array(scale.centres), np.array(scale.spreads)
    for part in blocks(*features.shape):
        result[part] = ((features[part] - centres) / spreads).clip(-LARGEST_VALUE, LARGEST_VALUE)
    return result


@dataclass(frozen=True)
class TableExtractor(Extractor):
    shape: TableShape
    uploaded: bool = False
    limits: Limits = LIMITS
    group: str | None = None

    key = pack_key = "table"
    precedence = 0
    is_table = True
    safe_for_uploads = True

    @classmethod
    def accepts(cls, sources: Sources, options: BuildOptions) -> bool:
        return True

    @classmethod
    def set_up(cls, sources: Sources, options: BuildOptions, progress: Progress) -> Setup:
        if options.metadata:
            raise ExplorerError("⟦metadata⟧ is for pictures: give a table those columns itself.")
        info, choices = sources.train_set, options.choices
        _report(sources.train, progress)
        given = built_from(sources.train, info, options)
        columns = Columns.inferred(given.table, given.shown, choices)
        optional = [] if options.features else columns.optional
        others = {
            each.source: built_from(source, each, options).table.column_names
            for source, each in (sources.scored() if optional or columns.absent else ())
        }
        doubts = _check_named(columns.absent, [*chain(*others.values())])
        for shown, names in others.items():
            pairs = zip(optional, counterparts(optional, names), strict=True)
            if lacking := [n for n, found in pairs if not (found or n in choices.meta)]:
                choices = replace(choices, meta=[*choices.meta, *lacking])
                columns = Columns.inferred(given.table, given.shown, choices)
                doubts.append(f"{shown} lacks {listed(lacking)}, so that is kept as metadata.")
        sheet = Sheet(columns, given.folder, options.limits)
        train, shape = read_training(sheet, info, choices, options.classes)
        extractor = cls(shape, options.uploaded, options.limits, options.group, joining=True)
        return Setup(extractor, train, shape.classes, shape, _facts(columns, shape), doubts)

    def settled(self, setup: Setup, train: RowSet, options: BuildOptions) -> Setup:
        shape, features, facts = self.shape, train.outputs.features, setup.facts
        if shape.by_cell:
            shape = shape.model_copy(update={"coding": (coding := fit_coding(features, shape))})
            features = filled(features, coding)
        wanted = True if options.scale is None and shape.categories else options.scale
        if shape.numeric and (scale := fit_scale(features, shape.features, wanted)):
            shape = shape.model_copy(update={"scale": scale})
            why = "" if options.scale else ", since their units differ (⟦scale=False⟧ leaves them)"
            facts = {**facts, "Scale": f"features are standardised to one scale{why}"}
        return replace(setup, extractor=replace(self, shape=shape), record=shape, facts=facts)

    def on_scale(self, rows: RowSet) -> RowSet:
        shape, given, cells = self.shape, rows.outputs.features, None
        features = filled(given, shape.coding) if shape.coding else given
        features = scaled(features, shape.scale) if shape.scale else features
        if shape.coding:
            cells = Cells(given, tuple(name in shape.categories for name in shape.features))
            features = np.hstack([features, one_hot(given, shape.coding)])
            rows = with_gaps_named(rows, given[:, : shape.numeric], shape)
        return replace(rows, outputs=replace(rows.outputs, features=features, cells=cells))

    @classmethod
    def restore(cls, study: Study, moved: Mapping[str, str]) -> Self:
        return cls(cls.recorded(study, TableShape), uploaded=not study.trusted)

    def inputs_again(
        self, study: Study, rows: Integers, head: Head | None, train: bool = False
    ) -> pd.DataFrame:
        table = stored_cells(study, self.shape, rows, train)
        if not self.shape.logits:
            return table
        return with_logits(table, self.shape, stored_logits(study, rows, head, train))

    def damaging(self, study: Study, rows: Integers) -> TableDamaging:
        return TableDamaging(rows, self.inputs_again(study, rows, None), self.shape)

    def answering(self, head: Head | None) -> Self:
        if self.shape.logits and not head:
            raise ExplorerError(
                "The study has your classifier's answers and not the classifier, so it cannot "
                "classify a damaged row: build it again with the classifier as ⟦model⟧."
            )
        bare = {"logits": (), "array_logits": None, "logit_list": None, "predictions": None}
        return replace(self, shape=self.shape.model_copy(update=bare))

    @property
    def spelt_columns(self) -> tuple[str, ...]:
        return tuple(self.shape.categories)

    def parts(
        self, rows: RowSet, bank: IndicatorBank, passing: Mask
    ) -> tuple[Sequence[Parts], Any]:
        shape = self.shape
        cuts = row_cells(rows, usual_cells(shape, bank), self.spelt_columns, passing)
        logits = np.repeat(rows.outputs.logits, [cut.variants for cut in cuts], axis=0)
        if shape.logits and bank.train.head:  # without one, a table's own logits cannot move
            values = np.vstack([cut.values for cut in cuts])
            varied = self.on_scale(RowSet(rows.info, Outputs(values, logits), np.empty(0, "u8")))
            logits = bank.train.head(varied.outputs.features)
        return cuts, with_logits(as_table(cuts, shape), shape, logits)

    def packed(self, packing: Packing) -> Packed:
        shape, trial = self.shape, self.inputs_again(packing.study, packing.rows, packing.head)
        takes = f"tables of {shape.width:,} features" + " and logits" * bool(shape.logits)
        return Packed(shape, takes, trial)

    @classmethod
    def from_pack(cls, pack: Pack) -> Self:
        return cls(cls.recorded(pack, TableShape), uploaded=True)

    def grouped_by(self, column: str) -> Self:
        return replace(self, group=column)

    @property
    def as_text(self) -> list[str]:
        return [*filter(None, (self.shape.label, self.shape.id, self.shape.group, self.group))]

    def pieces(self, path: Path) -> list[Piece]:
        return table_pieces(path, self.as_text)

    def read(self, source: Any, info: SetInfo, progress: Progress) -> RowSet:
        shape, joining = self.shape, self.joining or info.kind is SetKind.IN
        if not (joining or self.asked) and (lone := lone_row(source, info, shape)):
            return self.on_scale(lone)
        _report(source, progress)
        given = self._given(source, info.source)
        wanted = {"group": self.group or shape.group, "meta": (*shape.meta, *self.asked)}
        columns = Columns.matched(given.table, given.shown, shape.model_copy(update=wanted))
        if info.kind is SetKind.IN:
            columns.take_one(Use.GROUP, self.group)
        sheet = Sheet(columns, given.folder, self.limits)
        rows = self.on_scale(read_rows(sheet, info, shape, joining, self.asked))
        return rows if joining else replace(rows, index=given.index)

    def _given(self, source: Source, shown: str) -> GivenTable:
        how = self.as_text, self.limits, self.uploaded, self.shape.id
        given, shape = given_table(source, shown or "The table", *how), self.shape
        is_lenient = shape.by_cell and not self.joining
        return given.with_words_as_gaps(shape.features[: shape.numeric]) if is_lenient else given


def built_from(source: Source, info: SetInfo, options: BuildOptions) -> GivenTable:
    how = options.choices.as_text, options.limits, options.uploaded, options.id
    return given_table(source, info.source, *how)


def _report(source: Source, progress: Progress) -> None:
    if isinstance(source, str | PathLike):
        progress(f"Reading {Path(source).name}", 0)


def _facts(columns: Columns, shape: TableShape) -> dict[str, str]:
    in_list = f"the list in {listed([columns.feature_list or ''])}"
    facts = {"Features": f"{shape.width:,}: {listed(shape.features, 12) or in_list}"}
    if shape.categories:
        facts["Features"] += f" ({len(shape.categories):,} of categories)"
    if columns.id and columns.id.casefold() != "id":
        facts["Ids"] = listed([columns.id])
    kept_out = {
        "serial numbers or times": columns.counters,
        "a classifier's outputs": columns.outputs,
    }
    if reasons := [f"{listed(names)} ({why})" for why, names in kept_out.items() if names]:
        facts["Not features"] = f"{'; '.join(reasons)}; ⟦features⟧ overrules this"
    if (told := shape.predictions) and len(told.columns) == 1:
        whose = listed([told.predicted or shape.classes[told.of_class]])
        what = "log-odds" if told.is_logit else "probability"
        facts["Logits"] = f"from {listed(told.columns)}, as the {what} of " + (
            f"the class in {whose}; the others share the rest"
            if told.predicted
            else f"class {whose}"
        )
    elif shape.least_probability and shape.several_labels:
        facts["Logits"] = f"the log-odds of {listed(columns.used_as(Use.PROBABILITY, Use.LOGIT))}"
    elif shape.least_probability:
        facts["Logits"] = (
            f"centred logarithms of {listed(columns.used_as(Use.PROBABILITY, Use.LOGIT))}; "
            "energy and max_logit would differ with the real ones"
        )
    elif (columns.logit_list or "").casefold() == "logit":
        facts["Logits"] = f"{listed(shape.classes[1:])} wins where {columns.logit_list} > 0"
    for title, use in (("Metadata", Use.METADATA), ("Left out", Use.LEFT_OUT)):
        if names := columns.used_as(use):
            facts[title] = listed(names, 40)
    return facts


def _check_named(absent: Sequence[str], others: Sequence[str]) -> list[str]:
    """A misspelt --meta or --ignore would leave its column a feature, or in the study."""
    absent = [wanted for wanted in absent if not matching(wanted, others)]
    if misspelt := [wanted for wanted in absent if not is_pattern(wanted)]:
        raise ExplorerError(
            f"No table has a column {listed(misspelt)}: correct that name, or leave it out."
        )
    return [f"No table has a column that fits {listed(absent)}."] if absent else []
