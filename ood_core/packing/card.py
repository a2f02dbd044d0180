"""A pack's card: what it was built from, and its measured rates."""

from collections.abc import Iterator, Mapping
from typing import Any

from ood_core.analysis.failing import judge_warnings
from ood_core.decision.judge import CLASS
from ood_core.indicators.base import NeighbourIndicator
from ood_core.indicators.taught.examples import Examples
from ood_core.packing.contents import Contents
from ood_core.packing.networks import Carried
from ood_core.rows.sets import IN_SET
from ood_core.stats.rates import Rate, percent


def _measured(rate: Rate) -> dict[str, Any]:
    share = rate.share if rate.total else None
    return {"count": rate.count, "rows": rate.total, "rate": share, "interval": [*rate.interval]}


def _holds(contents: Contents, is_table: bool) -> str:
    """What whoever has the pack can learn of the user's rows."""
    rows, held = len(contents.bank.train), []
    searched = any(isinstance(seat.indicator, NeighbourIndicator) for seat in contents.seats)
    if searched:
        held += [f"all {rows:,} training rows" + (" as they are" if is_table else "' features")]
    elif "centres" in contents.keys:
        held += ["centres of ten or more training rows"]
    for examples in (s.indicator for s in contents.seats if isinstance(s.indicator, Examples)):
        plain = "the marked rows and up to 1,000 training rows" + "' features" * (not is_table)
        held += [plain if examples.holds_rows else "the marked rows, blurred"]
    held += ["statistics of the classes", "the calibration rows' scores"]
    held += [f"their values of {per}" for per in contents.columns if per != CLASS]
    return ("" if contents.holds_rows else "no training row: only ") + "; ".join(held)


def card(contents: Contents, carried: Carried, is_table: bool) -> dict[str, Any]:
    study, judge = contents.study, contents.judge
    flagged, scale = study.verdicts(judge).flagged, study.calibration.scale
    return {
        "study": study.name,
        "build": study.manifest.build,
        "model": carried.model,
        "takes": carried.takes,
        "holds": _holds(contents, is_table),
        "classes": list(study.classes),
        "training_rows": len(contents.bank.train),
        f"calibration_{scale.unit}": scale.rows,
        "judge": study.board.judge_name(judge),
        "indicators": list(contents.keys),
        "alpha": judge.alpha,
        "per": judge.per,
        "accuracy": _measured(study.accuracy),
        "false_alarms": _measured(study.rate(flagged, study.test_rows(IN_SET))),
        "caught": {
            name: _measured(study.rate(flagged, study.test_rows(name))) for name in study.ood_sets
        },
        "warnings": list(judge_warnings(study, judge)),
    }


def _words(measured: Mapping[str, Any]) -> str:
    if not measured["rows"]:
        return "no test rows"
    low, high = (100 * end for end in measured["interval"])
    count = f"{measured['count']:,} of {measured['rows']:,}"
    return f"{count}, {measured['rate']:.1%} ({low:.1f} to {high:.1f})"


def card_lines(card: Mapping[str, Any]) -> Iterator[str]:
    model = f", with {card['model']} as ONNX" if card["model"] else ""
    yield f"Study: {card['study']}, {card['training_rows']:,} training rows{model}"
    yield f"Takes: {card['takes']}"
    yield f"Holds: {card['holds']}"
    yield f"Judge: {card['judge']}, at {percent(card['alpha'])} false alarms"
    yield f"False alarms on test rows: {_words(card['false_alarms'])}"
    yield from (f"Caught of {name}: {_words(rate)}" for name, rate in card["caught"].items())
    check = card["check"]
    yield (
        f"Checked: the thresholds on {check['threshold_rows']:,} test rows; from the inputs on, "
        f"{check['agreed']:,} verdicts agree of {check['rows']:,} {check['inputs']}"
    )
