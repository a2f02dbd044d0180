"""The command that finds a classifier's blind spots."""

import json
import textwrap
from typing import TYPE_CHECKING, Any

import ood_core
from ood_ui.cli.options import (
    FOR_SCORER,
    Alpha,
    AsJson,
    Detector,
    Per,
    StudyName,
    chosen_judge,
    taking,
)
from ood_ui.cli.terminal import say_all, table_text

if TYPE_CHECKING:
    from ood_core.analysis.blind_spots import BlindSpots, Spot


def _table(found: "BlindSpots") -> str:
    def line(spot: "Spot", name: str) -> list[str]:
        note = "harmless, yet flagged" * spot.is_false_alarm
        if not found.has_accuracy:
            return [name, f"{len(spot.rows):,}", spot.flagged.percent, note]
        shares = f"{spot.accuracy.share:.1%}", f"{spot.flagged.share:.1%}"
        return [name, f"{len(spot.rows):,}", *shares, spot.silent.percent, note]

    figures = (
        ["accuracy", "flagged", "silent errors (95%)"] if found.has_accuracy else ["flagged (95%)"]
    )
    spots = [found.clean, found.originals, *(spot for path in found.kinds for spot in path)]
    return table_text([["", "rows", *figures, ""], *(line(it, it.name) for it in spots)], True)


@taking(FOR_SCORER)
def stress(
    study: StudyName,
    detector: Detector = None,
    alpha: Alpha = None,
    per: Per = None,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Damage some test rows, to find what breaks the classifier unnoticed. It needs no OODs."""
    opened = ood_core.open_study(study)
    judge = chosen_judge(opened.manifest.judge, detector, alpha, per)
    found = ood_core.stress(opened, judge, **flags)
    if as_json:
        print(json.dumps(found.record(), indent=1))
    else:
        print(textwrap.fill(str(found), 100), "", _table(found), sep="\n")
    say_all([*found.remarks, *opened.caveats])
