"""`pack`, for Python and the command line."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ood_core.analysis.baselines import baseline_of
from ood_core.base.arrays import Integers
from ood_core.base.atomic import replacing
from ood_core.base.errors import ExplorerError, naming_what_is_missing
from ood_core.base.progress import Progress, silent
from ood_core.inputs.kind import NETWORK, Packing
from ood_core.judging.baseline import BASELINE_FILE
from ood_core.judging.judge import Judge
from ood_core.packs.pack import PACK_VERSION, Header, Pack, is_pack_of, write_pack
from ood_core.rows.roles import Role
from ood_core.scoring.scorer import Scorer
from ood_core.study.cuts import given_columns
from ood_core.study.overwriting import OutFile
from ood_core.study.scorable import Scorable
from ood_core.study.study import PACK_SUFFIX, Study, open_study
from ood_core.workflows.pack.contents import Contents, card, check_portable, check_private
from ood_core.workflows.pack.rounding import rounded

TRIED_ROWS = 256
# Another runtime rounds in its own way, which can move a row at the threshold, or a neighbour.
LEAST_AGREEMENT = 0.97
CLOSE = 0.02  # of a score's spread among the calibration rows, or of its size


def rows_to_try(study: Study) -> Integers:
    """Test rows, as many of each set."""
    random, sets = np.random.default_rng(0), len(study.manifest.sets)
    tested = study.roles == Role.TEST
    own = (np.flatnonzero(tested & (study.set_numbers == at)) for at in range(sets))
    return np.concatenate([random.permutation(rows)[: -(-TRIED_ROWS // sets)] for rows in own])


def _differs(how: str) -> ExplorerError:
    return ExplorerError(f"The pack {how}, so it is not written: score with the study itself.")


def check_thresholds(study: Study, pack: Scorable, judge: Judge) -> int:
    """Every test row's stored scores must get the same verdict. Returns how many there are."""
    theirs = study.ranked.take(rows := np.flatnonzero(study.roles == Role.TEST))
    ours = pack.rank({key: theirs.table[key] for key in pack.calibration.table}, theirs.columns)
    packed, own = ours.verdicts(pack.manifest.judge), theirs.verdicts(judge)
    if not (np.array_equal(packed.codes, own.codes) and np.array_equal(packed.p, own.p)):
        raise _differs("sets other thresholds than the study")
    return len(rows)


def check_scores(whole: Scorer, packed: Scorer, trial: Any) -> tuple[int, int]:
    """Both read the same inputs. Returns how many verdicts agree, and of how many."""
    theirs, ours = whole.read(trial), packed.read(trial)
    for key in (key for key in ours.ranked.indicators if key in theirs.ranked.table):
        own, spread = theirs.ranked.table[key], whole.study.calibration.table[key].std()
        close = np.isclose(ours.ranked.table[key], own, rtol=CLOSE, atol=CLOSE * spread)
        if close.mean() < 0.9:
            raise _differs(f"gives {(~close).sum()} of {len(own)} rows another {key} score")
    same = ours.predicted == theirs.predicted
    judge = replace(packed.study.manifest.judge, per=None)
    if not any(info.is_given for info in packed.study.manifest.indicators.values()):
        same &= ours.ranked.verdicts(judge).codes == theirs.ranked.verdicts(judge).codes
    if same.mean() < LEAST_AGREEMENT:
        raise _differs(f"gives {(~same).sum()} of {len(same)} rows another class or verdict")
    return int(same.sum()), len(same)


@naming_what_is_missing()
def pack(
    study: Study | str | PathLike[str],
    out: str | PathLike[str],
    judge: Judge | None = None,
    *,
    weights: str | PathLike[str] | None = None,
    model: Any = None,
    transform: Any = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write one judge to a file that `Scorer` takes in place of the study. Returns the pack's card.

    Args:
        study: A study, its folder, or a shipped study's name.
        out: The file to write, which ends in `.ood`.
        judge: The study's own, unless given.
        weights: As for `Scorer`.
        model: As for `Scorer`.
        transform: As for `Scorer`.
        overwrite: Whether to replace a file that is not an earlier pack of this study.
        progress: Called with a task and its finished share.

    Example:
        >>> ood_core.pack(study, "detector.ood")["classes"]
        ['0', '1']
        >>> print(ood_core.Scorer("detector.ood").score(strange).flagged.sum())
        100
    """
    path = Path(out).expanduser()
    if path.suffix != PACK_SUFFIX or path.is_dir():
        raise ExplorerError(f"Cannot write {path}: name a file that ends in {PACK_SUFFIX}.")
    study = open_study(study)
    asked, judge = judge, study.judge_or_own(judge)
    study.verdicts(judge)  # a wrong one is refused before any slow work
    study.check_calibrated()
    check_portable(study, judge)
    output = OutFile(path, is_pack_of(study), overwrite, [weights])
    scorer = Scorer(
        study, weights=weights, model=model, transform=transform, device="cpu", progress=progress
    )
    checked = scorer.checked(judge)  # which may give the scorer another bank
    progress("Packing", 0)
    study, scorer, rounded_rows = rounded(study, scorer, checked, progress)
    contents = Contents(study, scorer.bank, checked, rounded_rows)
    if scorer.extractor.is_table:
        check_private(contents, is_named=bool(asked and asked.detector))
    packing = Packing(study, rows_to_try(study), scorer.bank.train.head, contents.stages)
    load = scorer.extractor.packed(packing)
    header = Header(
        pack_version=PACK_VERSION if rounded_rows else 1,
        card=card(contents, load, scorer.extractor.is_table),
        manifest=contents.manifest(scorer.extractor.pack_key, load.record),
        columns={name: tuple(values.categories) for name, values in contents.columns.items()},
    )
    baseline = baseline_of(study, judge, given_columns(study)).model_dump_json().encode()
    files = {**load.files, BASELINE_FILE: baseline}
    arrays = contents.arrays(has_network=NETWORK in load.files)
    with replacing(path) as partial:
        write_pack(partial, header, arrays, files)
        progress("Checking the pack", 0)
        written = Scorer(Pack(partial))
        tested = check_thresholds(study, written.study, judge)
        agreed, rows = check_scores(scorer, written, load.trial)
        check = {"threshold_rows": tested, "inputs": load.tried, "rows": rows, "agreed": agreed}
        header.card["check"] = check
        write_pack(partial, header, arrays, files)
    output.written()
    return header.card
