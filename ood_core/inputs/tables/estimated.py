"""Tables whose classifier is a model of the user's. They are read as if they held its answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd
import pyarrow as pa

from ood_core.base.arrays import Floats, Integers, Mask
from ood_core.base.errors import ExplorerError
from ood_core.base.names import class_order, counterparts, listed
from ood_core.base.progress import Progress
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.inputs.kind import Packed, Packing, Setup
from ood_core.inputs.models.spec import ModelReference, is_onnx
from ood_core.inputs.models.user_code import named_object
from ood_core.inputs.options import FOR_NETWORKS, BuildOptions
from ood_core.inputs.parts import Parts
from ood_core.inputs.sources import Source, Sources
from ood_core.inputs.tables import cells, headers
from ood_core.inputs.tables.columns import Columns, Use
from ood_core.inputs.tables.estimators import Estimator, own_classes, own_columns
from ood_core.inputs.tables.formats import GivenTable, is_table
from ood_core.inputs.tables.kind import TableExtractor, built_from
from ood_core.inputs.tables.shape import EstimatorRecord, TableShape
from ood_core.inputs.tables.stored_rows import stored_cells
from ood_core.rows.outputs import Head
from ood_core.rows.sets import RowSet, SetInfo
from ood_core.study.scorable import Scorable
from ood_core.study.study import Study

ANSWERS = "probabilities"  # the column
_PICKLES = (".pkl", ".pickle", ".joblib", ".skops")


def _is_estimator(model: Any) -> bool:
    """A network that has such a method too has features of its own, which are worth more."""
    from ood_core.inputs.batches.streams import is_of_torch

    has_methods = hasattr(model, "predict_proba") or hasattr(model, "get_params")
    return has_methods and not (is_of_torch(model) or isinstance(model, type))


def _loaded(model: Any) -> Any:
    if is_onnx(model):
        from ood_core.inputs.models.onnx_files import OnnxClassifier

        return OnnxClassifier(Path(model).expanduser())
    if isinstance(model, str) and not ModelReference(model=model).is_named:
        model = named_object(model)
    if isinstance(model, str) and model.lower().endswith(_PICKLES):
        raise ExplorerError(
            f"{model} is a pickle, which is never opened, since it can run code: write a load.py "
            "that sets pipeline = joblib.load(...), and give ⟦model=load.py:pipeline⟧."
        )
    if not hasattr(model, "predict_proba"):
        raise ExplorerError(
            "The model has no predict_proba: give ⟦model⟧ a classifier that has, its file.py:name, "
            "or its .onnx file."
        )
    return model


def _column(given: GivenTable, name: str) -> "pd.Series[Any]":
    if (own := given.own_column(name)) is not None:
        return own
    column, is_declared = given.table[name], name in headers.categoricals(given.table)
    if is_declared or cells.is_text(column):
        return cells.typed(column, is_declared)
    return column.to_pandas(date_as_object=False)


def _vectors(given: GivenTable, name: str) -> pd.DataFrame:
    names = given.table.column_names
    if not (found := next(filter(None, counterparts([name, "features"], names)), None)):
        raise ExplorerError(
            f"{given.shown} has no list of features, which the model takes: give an array."
        )
    return pd.DataFrame(cells.list_matrix(given.table[found], given.shown, found))


def _with_answers(given: GivenTable, answers: Floats) -> GivenTable:
    blank = pa.array(cells.blank_rows(given.table))  # stays so
    column = pa.FixedSizeListArray.from_arrays(answers.ravel(), answers.shape[1], mask=blank)
    table = given.table.drop_columns(headers.matching(ANSWERS, given.table.column_names))
    return replace(given, table=table.append_column(ANSWERS, column), frame=None)


def _label(given: GivenTable, classes: Sequence[str], taken: Sequence[str]) -> str:
    """The column called so, or else the one beside the model's own that holds its classes."""
    table, names = given.table, given.table.column_names

    def holds_them(name: str) -> bool:
        words = cells.distinct_labels(table, name, given.shown)
        return len(words) > 1 and None not in counterparts(words, classes)

    others = [name for name in names if name not in taken and cells.is_plain(table[name])]
    found = headers.matching("label", names) or [*filter(holds_them, others if taken else [])]
    if len(found) != 1:
        raise ExplorerError(
            f"{given.shown} has no label column among {listed(found or others)}: add the classes "
            "that the model learnt from, and name their column with ⟦label⟧."
        )
    return found[0]


def _classes(columns: Columns, own: list[str]) -> list[str]:
    """XGBoost knows its classes only as 0, 1, 2, which `LabelEncoder` gives in sorted order."""
    present = class_order(cells.distinct_labels(columns.table, str(columns.label), columns.shown))
    if None not in counterparts(present, own):
        return own
    if own not in ([], [str(at) for at in range(len(present))]):
        raise ExplorerError(
            f"The model's classes are {listed(own)}, and the labels are {listed(present)}: spell "
            "them alike, or give yours with ⟦classes⟧, in the model's order."
        )
    return present


def _unnamed_columns(model: Any, columns: Columns, options: BuildOptions) -> list[str]:
    """For a model that names none: the features as they were asked for, or as they stand."""
    names = columns.table.column_names
    asked = [name for each in options.features for name in headers.matching(each, names)]
    features = [name for name in dict.fromkeys([*asked, *names]) if name in columns.features]
    others = [name for name in names if name != columns.label]
    return others if len(others) == getattr(model, "n_features_in_", None) else features


@dataclass(frozen=True)
class EstimatorExtractor(TableExtractor):
    estimator: Estimator | None = None  # without it, rows must bring its probabilities

    precedence = 2
    movable = ("model",)

    @classmethod
    def accepts(cls, sources: Sources, options: BuildOptions) -> bool:
        if is_onnx(model := options.model):
            from ood_core.inputs.models.onnx_files import takes_pictures

            return not takes_pictures(Path(model).expanduser())
        if not isinstance(model, str):
            return _is_estimator(model)
        has_columns = isinstance(sources.train, pd.DataFrame) or is_table(sources.train)
        if has_columns and not ModelReference(model=model).is_named:
            return _is_estimator(named_object(model))
        return model.lower().endswith(_PICKLES)

    @classmethod
    def made(cls, study: Scorable) -> bool:
        record = study.manifest.provenance.get(cls.key)
        return isinstance(record, dict) and bool(record.get("estimator"))

    @classmethod
    def lacks(cls, study: Scorable) -> list[str]:
        record = cls.recorded(study, TableShape).estimator
        return [] if record and record.file and study.trusted else ["model"]

    @classmethod
    def set_up(cls, sources: Sources, options: BuildOptions, progress: Progress) -> Setup:
        options.refuse(("model_args", *FOR_NETWORKS), "The model is no network of pictures")
        model, info = _loaded(options.model), sources.train_set
        given = built_from(sources.train, info, options)
        named, own = own_columns(model, given.table.column_names, given.shown), own_classes(model)
        options = replace(options, label=options.label or _label(given, own, [*named.values()]))
        columns = Columns.inferred(given.table, given.shown, options.choices)
        if columns.feature_list and not named:
            frame = _vectors(given, columns.feature_list)
        else:
            named = named or {name: name for name in _unnamed_columns(model, columns, options)}
            frame = pd.DataFrame({name: _column(given, source) for name, source in named.items()})
        progress("Running the model", 0)
        estimator = Estimator.of(model, frame, [*named.values()], given.table, columns.features)
        answers, warnings = estimator.probabilities(frame, given.shown)

        # What the model does not take is no predictor, and no other classifier's outputs count.
        spare = columns.used_as(Use.LOGIT, Use.PROBABILITY)
        spare += [n for n in columns.features if n not in named.values() and not options.features]
        options = replace(
            options,
            meta=[*options.meta, *(name for name in spare if name.casefold() != ANSWERS)],
            classes=options.classes or _classes(columns, own),
        )
        answered = replace(sources, train=_with_answers(given, answers))
        setup = super().set_up(answered, options, progress)
        plain = setup.extractor
        assert isinstance(plain, cls)
        file = str(Path(options.model).expanduser().absolute()) if is_onnx(options.model) else None
        record = estimator.record.model_copy(
            update={"file": file, "name": Path(file).name if file else estimator.record.name}
        )
        shape = plain.shape.model_copy(update={"estimator": record})
        facts = {key: fact for key, fact in setup.facts.items() if key != "Logits"}
        facts["Model"] = f"your {record.name}, on {frame.shape[1]:,} columns"
        if not record.answers:
            warnings.append("The model fails on made-up rows, so another would not be noticed.")
        return replace(
            setup,
            extractor=replace(plain, shape=shape, estimator=Estimator(model, record)),
            train=replace(setup.train, info=info),
            record=shape,
            facts=facts,
            warnings=[*warnings, *setup.warnings],
        )

    @property
    def _record(self) -> EstimatorRecord:
        assert self.shape.estimator
        return self.shape.estimator

    @classmethod
    def restore(cls, study: Study, moved: Mapping[str, Any]) -> Self:
        self = super().restore(study, moved)
        file = self._record.file if study.trusted and is_onnx(self._record.file) else None
        model = moved.get("model", file)
        return self if model is None else self.given(model, study.name)

    def given(self, model: Any, study: str) -> Self:
        estimator = Estimator(_loaded(model), self._record)
        estimator.check_same(study)
        return replace(self, estimator=estimator)

    def answering(self, head: Head | None) -> Self:
        if self.estimator is None:
            raise ExplorerError(
                f"Your {self._record.name} is not stored, so it cannot classify a damaged row: "
                "give it again as ⟦model⟧."
            )
        return self

    def inputs_again(
        self, study: Study, rows: Integers, head: Head | None, train: bool = False
    ) -> pd.DataFrame:
        if self.estimator is None:
            return super().inputs_again(study, rows, head, train)
        table = stored_cells(study, self.shape, rows, train)
        for column in (it for it in self._record.columns if it.source not in table):
            is_kept = not train and column.source in study.metadata
            kept = study.metadata[column.source].iloc[rows].array if is_kept else None
            table[column.source] = self.estimator.usual(column.name) if kept is None else kept
        return table

    @property
    def spelt_columns(self) -> tuple[str, ...]:
        taken = (it.source for it in self._record.columns if it.is_used and self.estimator)
        return *super().spelt_columns, *(name for name in taken if name not in self.shape.features)

    def parts(
        self, rows: RowSet, bank: IndicatorBank, passing: Mask
    ) -> tuple[Sequence[Parts], Any]:
        """A study knows its categories in lower case, which the model may not."""
        cuts, table = super().parts(rows, bank, passing)
        if self.estimator is None:
            return cuts, table
        for column in (it for it in self._record.columns if it.source in self.shape.categories):
            spelt = {str(it).casefold(): str(it) for it in self.estimator.examples[column.name]}
            table[column.source] = table[column.source].replace(spelt)
        return cuts, table.drop(columns=[headers.LOGIT + key for key in self.shape.logits])

    def packed(self, packing: Packing) -> Packed:
        """Without the model, which may hold training rows, as one of nearest neighbours does."""
        packed, record = super().packed(packing), self._record
        trial, _ = self._answered(packed.trial, "The test rows")
        shape = self.shape.model_copy(
            update={"estimator": record.model_copy(update={"file": None})}
        )
        takes = f"tables of {self.shape.width:,} features, with your {record.name} or its {ANSWERS}"
        return replace(packed, record=shape, takes=takes, trial=trial)

    @property
    def as_text(self) -> list[str]:
        return [*super().as_text, *(it.source for it in self._record.columns if it.holds == "str")]

    def _answered(self, source: Source, shown: str) -> tuple[GivenTable, list[str]]:
        given = self._given(source, shown)
        if self.estimator is None:
            answers = (ANSWERS, "prob_*", f"{headers.LOGIT}*")
            free = [name for name in given.table.column_names if name not in self.shape.features]
            if any(headers.matching(each, free) for each in answers):
                return given, []
            raise ExplorerError(
                f"{given.shown} has no {ANSWERS}, and your {self._record.name} is not stored: give "
                "it again, as Scorer(study, model=pipeline) or ⟦model=load.py:pipeline⟧, or add "
                f"the column {ANSWERS}, with its predict_proba."
            )
        if self._record.columns:
            frame = self.estimator.inputs(given)
        else:
            frame = _vectors(given, self.shape.feature_list or "features")
        probabilities, warnings = self.estimator.probabilities(frame, given.shown)
        return _with_answers(given, probabilities), warnings

    def read(self, source: Any, info: SetInfo, progress: Progress) -> RowSet:
        source, warnings = self._answered(source, info.source)
        rows = super().read(source, info, progress)
        return replace(rows, warnings=[*warnings, *rows.warnings])
