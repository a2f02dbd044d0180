"""`pack`, for Python and the command line."""

from os import PathLike
from pathlib import Path
from typing import Any

from ood_core.decision.judge import Judge
from ood_core.errors import ExplorerError, naming_what_is_missing
from ood_core.files.atomic import replacing
from ood_core.packing import checking
from ood_core.packing.card import card
from ood_core.packing.contents import Contents
from ood_core.packing.networks import carried
from ood_core.packing.portable import check_portable, check_private
from ood_core.progress import Progress, silent
from ood_core.scoring.scorer import Scorer
from ood_core.study.out_files import OutFile
from ood_core.study.pack import Header, Pack, is_pack_of, write_pack
from ood_core.study.study import PACK_SUFFIX, Study, open_study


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
    """Write one judge of a study, by default its own, to the file `out`. Returns the pack's card.

    `weights`, `model` and `transform` are as for `Scorer`. To replace any file but an earlier pack
    of this study takes `overwrite`.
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
    contents = Contents(study, scorer.bank, scorer.checked(judge))
    if scorer.extractor.is_table:
        check_private(contents, is_named=bool(asked and asked.detector))
    progress("Packing", 0)
    load = carried(scorer.extractor, contents, checking.rows_to_try(study))
    header = Header(
        card=card(contents, load, scorer.extractor.is_table),
        manifest=contents.manifest(load.key, load.record),
        columns={name: tuple(values.categories) for name, values in contents.columns.items()},
    )
    with replacing(path) as partial:
        write_pack(partial, header, contents.arrays(), load.files)
        progress("Checking the pack", 0)
        written = Scorer(Pack(partial))
        tested = checking.check_thresholds(study, written.study, judge)
        agreed, rows = checking.check_scores(scorer, written, load.trial)
        check = {"threshold_rows": tested, "inputs": load.tried, "rows": rows, "agreed": agreed}
        header.card["check"] = check
        write_pack(partial, header, contents.arrays(), load.files)
    output.written()
    return header.card
