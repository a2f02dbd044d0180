"""`stress`: damage some of a study's test rows, judge them, and keep them in the study."""

import logging
import re
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ood_core.analysis.blind_spots import CLEAN, BlindSpots
from ood_core.analysis.sweeps import Examiner
from ood_core.base.arrays import Floats, Integers
from ood_core.base.errors import ExplorerError, for_python, naming_what_is_missing, warn
from ood_core.base.names import listed
from ood_core.base.progress import Progress, ProgressBar, silent, stretch
from ood_core.inputs.damage import Damage, Damaging, Seed, seed_of
from ood_core.judging.judge import Judge
from ood_core.rows.roles import digest_texts
from ood_core.rows.sets import IN_SET, SetInfo, SetKind
from ood_core.scoring.remade_part import remade_indicators
from ood_core.scoring.scored_rows import ScoredRows
from ood_core.scoring.scorer import Scorer
from ood_core.study import storage, view_part, writing
from ood_core.study.damaged import (
    FEATURES_FILE,
    ORIGINAL,
    STRENGTHS,
    cached_part,
    near_columns,
    read_damaged_features,
    set_name,
    write_damaged,
)
from ood_core.study.study import Study, open_study

log = logging.getLogger(__name__)
SAMPLE = 400  # rows, at which a share's 95% interval reaches 4.9 points to each side, at most
OWN = "A function of yours."
UNDAMAGED = Damage(ORIGINAL, "Originals", "The sample that is damaged.", (), lambda row, *_: row)
# A table's reader takes rows of this kind as they come, however odd.
DAMAGED_ROWS = SetInfo(name="damaged", title="Damaged rows", kind=SetKind.OOD)
Function = Callable[[Any, int], Any]


def sample_of(study: Study) -> Integers:
    """By their ids, so that two studies of the same rows draw alike. Groups take turns."""
    rows = np.flatnonzero(study.test_rows(IN_SET))
    if (labelled := study.true_classes[rows] >= 0).any():
        rows = rows[labelled]
    rows = rows[np.argsort(digest_texts(study.rows["id"].iloc[rows]), kind="stable")]
    rows = rows[~study.rows["digest"].iloc[rows].duplicated().to_numpy()]
    units = view_part.units(study.rows.iloc[rows])
    turns = pd.Series(units).groupby(units).cumcount().to_numpy()
    return rows[np.argsort(turns, kind="stable")[:SAMPLE]]


def _named(damage: Any) -> dict[str, Function]:
    if isinstance(damage, Mapping):
        named = dict(damage)
    else:
        functions = damage if isinstance(damage, list | tuple) else [damage]
        named = {getattr(each, "__name__", ""): each for each in functions}
        if len(named) < len(functions):
            raise ExplorerError(
                "Two of your functions have one name: give a dict of them"
                "⟦as_in={'fog': first, 'rain': second}⟧."
            )
    for name, function in named.items():
        if not callable(function):
            raise ExplorerError("`damage=` takes functions of a row and a strength: give those.")
        if not (isinstance(name, str) and re.fullmatch(r"\w[\w -]{0,39}", name)):
            raise ExplorerError(
                f"A kind of damage cannot be called {name!r}: name it in up to 40 letters, digits "
                "and spaces⟦as_in={'fog': function}⟧."
            )
    return named


def _own_kind(name: str, function: Function, damaging: Damaging) -> Damage:
    if name.casefold() in (CLEAN, ORIGINAL, *(kind.key for kind in damaging.kinds)):
        raise ExplorerError(f"{name} is the name of a kind of ours: call yours my_{name}.")

    def apply(row: Any, strength: int, seed: Seed) -> Any:
        made = function(damaging.handed(row), strength)
        try:
            return damaging.taken(made)
        except ValueError as wanted:
            raise ExplorerError(
                f"Your function {name} gives a {type(made).__name__} that is no row of this "
                f"study: make it return {wanted}."
            ) from None

    return Damage(name, name, OWN, [f"strength {each}" for each in STRENGTHS], apply)


def _applied(study: Study, damaging: Damaging, kind: Damage, strength: int) -> list[Any]:
    pairs = zip(damaging.originals, study.rows["id"].iloc[damaging.rows], strict=True)
    return [kind.apply(row, strength, seed_of(row_id, kind.key)) for row, row_id in pairs]


@dataclass(frozen=True, eq=False)
class _Run:
    """Makes one set at a time. Ours are kept in `scratch`, from which a second try resumes."""

    study: Study
    examiner: Examiner
    damaging: Damaging
    scratch: Path

    def made(self, kind: Damage, strength: int, progress: Progress) -> tuple[pd.DataFrame, Floats]:
        name = set_name(kind.key, strength)
        table, features = (self.scratch / f"{name}.{end}" for end in ("parquet", "npz"))
        if kind.meaning == OWN:  # which may have been changed since
            return self._scored(kind, strength, progress)
        if table.exists():
            lines = storage.read_table(table)
            return lines, storage.read_arrays(features)["features"]
        lines, found = self._scored(kind, strength, progress)
        storage.write_arrays(features, {"features": found}, compress=False)
        storage.write_table(table, lines)
        return lines, found

    def _scored(
        self, kind: Damage, strength: int, progress: Progress
    ) -> tuple[pd.DataFrame, Floats]:
        damaging, scorer = self.damaging, self.examiner.scorer
        amount = kind.amounts[strength - 1] if strength else ""
        task = f"Trying damage on the test rows: {kind.title} {amount}".strip()
        progress(task, 0)
        damaged = _applied(self.study, damaging, kind, strength)
        rows = scorer.extract(
            damaging.source(damaged), DAMAGED_ROWS, lambda _, done: progress(task, done)
        )
        new = ScoredRows.of(rows, scorer.bank, scorer.bank.infos())
        columns = {
            **{"kind": kind.key, "title": kind.title, "meaning": kind.meaning, "amount": amount},
            "warning": for_python(rows.warnings[0]) if rows.warnings else "",
            "strength": np.int8(strength),
            "original": damaging.rows.astype(np.int32),
            "predicted": new.predicted,
            "confidence": new.confidence,
            **damaging.kept(damaged, kind.meaning == OWN),
            **near_columns(self.examiner.neighbourhoods(new)),
            "anchors": list(self.examiner.anchors(new).astype(np.int32)),
            **{view_part.SCORE + key: scores for key, scores in new.table.items()},
        }
        return pd.DataFrame(columns), new.outputs.features


def _answering(scorer: Scorer) -> Scorer:
    """One that works out the classifier's answers itself."""
    scorer = copy(scorer)
    scorer.extractor = scorer.extractor.answering(scorer.bank.train.head)
    return scorer


def _is_remade(study: Study) -> bool:
    """As a shipped study's scoring part is, and that of a copy."""
    return not study.part("scoring").exists()


def _features_folder(study: Study) -> Path:
    return cached_part(study.manifest.build) if _is_remade(study) else study.part("scoring")


def stored_features(study: Study) -> dict[str, Floats]:
    return read_damaged_features(_features_folder(study))


def _keep(study: Study, old: pd.DataFrame | None, made: Mapping[str, tuple[Any, Floats]]) -> None:
    """The new sets, after those of `old` that they do not replace."""
    table = pd.concat([lines for lines, _ in made.values()], ignore_index=True)
    features, folder = {name: found for name, (_, found) in made.items()}, _features_folder(study)
    if old is not None:
        others = old[~old["kind"].isin(table["kind"])]
        table = pd.concat([others, table], join="inner", ignore_index=True)
        features = stored_features(study) | features
    if study.is_shipped:
        write_damaged(folder, folder, table, features)
        return
    with writing.locked(study.folder):
        storage.check_build(study.folder, study.manifest.build)
        write_damaged(study.part("view"), folder, table, features)


def _sets(kinds: Iterable[Damage]) -> list[tuple[Damage, int]]:
    return [(kind, at) for kind in kinds for at in (STRENGTHS if kind.amounts else [0])]


def make_damaged(
    study: Study, scorer: Scorer, own: Mapping[str, Function], progress: Progress
) -> None:
    """Sets that the study has already are kept, if they have all the scores."""
    scorer, old = _answering(scorer), study.damaged
    if old and not (old.counted.any() and {*scorer.bank.infos()} <= {*old.ranked.indicators}):
        theirs = old.table["kind"][old.table["meaning"] == OWN].unique()
        if lost := [name for name in theirs if name not in own]:
            warn(log, f"Your {listed(lost)} must be tried again: in Python, give `damage=`.")
        old = None
    rows = old.originals[old.sets[ORIGINAL, 0]] if old else sample_of(study)
    if not len(rows):
        raise ExplorerError(f"{study.name} has no iD test rows: give it more iD rows.")
    progress("Reading the test rows", 0)
    damaging = scorer.extractor.damaging(study, rows)
    if old and len(damaging.rows) < len(rows):
        raise ExplorerError(f"Some test rows of {study.name} are no longer here: put them back.")
    kinds: Sequence[Damage] = [_own_kind(*named, damaging) for named in own.items()]
    for kind in kinds:  # so that a mistake shows before the slow work
        kind.apply(damaging.originals[0], 1, ())
    sets = _sets(kinds if old else [UNDAMAGED, *damaging.kinds, *kinds])
    sample = digest_texts([f"{damaging.rows.tolist()} {[*scorer.bank.infos()]}"])[0]
    run = _Run(study, Examiner(scorer), damaging, cached_part(f"{study.manifest.build}-{sample:x}"))
    made = {
        set_name(kind.key, strength): run.made(
            kind, strength, stretch(progress, at / len(sets), (at + 1) / len(sets))
        )
        for at, (kind, strength) in enumerate(sets)
    }
    if made:
        _keep(study, old.table if old else None, made)
    shutil.rmtree(run.scratch, ignore_errors=True)


def damaged_features(study: Study, make: bool) -> Floats | None:
    """Of all its damaged rows, in their order. To `make` any that it lacks, its network is run."""
    if not (damaged := study.damaged):
        return None
    names, found = [set_name(*each) for each in damaged.sets], stored_features(study)
    if make and not set(names) <= set(found):
        reader = Scorer(study).extractor
        damaging = reader.damaging(study, damaged.originals[damaged.sets[ORIGINAL, 0]])
        for kind, strength in _sets([UNDAMAGED, *damaging.kinds]):
            source = damaging.source(_applied(study, damaging, kind, strength))
            rows = reader.read(source, DAMAGED_ROWS, silent)
            found[set_name(kind.key, strength)] = rows.outputs.features
        storage.write_arrays(_features_folder(study) / FEATURES_FILE, found, compress=False)
    return np.concatenate([found[name] for name in names]) if set(names) <= set(found) else None


def lacking_score(study: Study, judge: Judge) -> str | None:
    """Says so if no damaged row could be given a score that the judge takes."""
    infos = study.manifest.indicators
    for key in study.ranked.consulted(judge):
        if infos[key].is_given or (_is_remade(study) and key not in remade_indicators(study)):
            why = "holds as numbers" if infos[key].is_given else "is shipped without"
            return (
                f"This judge takes {infos[key].title}, which the study {why} and so cannot run on "
                "damaged rows: choose another judge, such as guarded."
            )
    return None


@naming_what_is_missing()
def stress(
    study: Study | str | PathLike[str],
    judge: Judge | None = None,
    *,
    damage: Function | Sequence[Function] | Mapping[str, Function] = (),
    progress: Progress | None = None,
    **for_scorer: Any,
) -> BlindSpots:
    """Damage 400 of a study's test rows, to find what breaks its classifier unnoticed.

    The damaged rows are kept in the study, so a second call, with any judge, is quick. An
    interrupted one carries on. Returns `BlindSpots`.

    Args:
        study: A study, its folder, or a shipped study's name.
        judge: The study's own, unless given.
        damage: Your own kinds: a function, several, or a dict of them by name. Each is given a
            row (a PIL picture, a sentence or a Series) and a strength (1, 2 or 3), and returns
            the row, damaged.
        progress: Called with a task and its finished share.
        for_scorer: Any keyword of `Scorer`, such as a live `model` that the study has not
            got from `build`.

    Example:
        >>> def drift(row, strength):
        ...     row["x"] += 2 * strength
        ...     return row
        >>> print(ood_core.stress(study, damage=drift).table.query("kind == 'drift'").name.iloc[-1])
        drift, strength 3
    """
    study, own = open_study(study), _named(damage)
    judge = study.judge_or_own(judge)
    study.verdicts(judge)  # refuses a detector that the study lacks
    study.ranked.check_rate(judge)
    if own or not BlindSpots(study, judge).spots:
        if why := lacking_score(study, judge):
            raise ExplorerError(why)
        with ProgressBar() as bar:
            scorer = Scorer(study, progress=progress or bar, **study.live | for_scorer)
            every = remade_indicators(study) if _is_remade(study) else ()  # for any later judge
            scorer.require([*every, *study.ranked.consulted(judge)])
            make_damaged(study, scorer, own, progress or bar)
    return BlindSpots(study, judge)
