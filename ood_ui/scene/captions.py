"""Sentences about a scene, each worked out from its counts."""

from dataclasses import replace

from ood_core.base.arrays import Integers
from ood_core.base.stats.rates import Rate, percent
from ood_core.judging.judge import Judge
from ood_core.toy import SceneResults
from ood_core.toy.scene_results import OWN
from ood_ui.scene.parameters import HIGHEST_ALPHA, PAPER, PAPER_ALPHA
from ood_ui.text import with_and

CATCHES, MISSES = 0.9, 0.1
IN_THE_PAPER = {"mahalanobis_global": "A", "pca": "AB", "dknn": "C"}
NO_CLUSTER = "There is no cluster to catch."


def catch_clauses(clusters: dict[str, Rate]) -> str:
    """Such as `catches A; misses B and C`."""
    groups = {
        "catches": [name for name, rate in clusters.items() if rate.share >= CATCHES],
        "partly catches": [name for name, r in clusters.items() if MISSES < r.share < CATCHES],
        "misses": [name for name, rate in clusters.items() if rate.share <= MISSES],
    }
    return "; ".join(f"{verb} {with_and(names)}" for verb, names in groups.items() if names)


def catches_sentence(results: SceneResults, key: str, alpha: float) -> str:
    if obstacle := results.obstacle(key):
        return obstacle
    clusters = results.catches(key, alpha)
    if not (clauses := catch_clauses(clusters)):
        return NO_CLUSTER
    sentence = f"{clauses[0].upper()}{clauses[1:]}."
    caught = [name for name, rate in clusters.items() if rate.share >= CATCHES]
    printed = list(IN_THE_PAPER.get(key, caught))
    if list(clusters) != list("ABC") or printed == caught:
        return sentence
    where = "In the paper's scene" + _at_the_papers_rate(alpha)
    if replace(results.scene, ensemble=PAPER.ensemble, c=PAPER.c) == PAPER:
        where = f"At {percent(PAPER_ALPHA)} false alarms"
    only = "only " if set(printed) < set(caught) else ""
    return f"{sentence} {where} it catches {only}{with_and(printed)}."


def _at_the_papers_rate(alpha: float) -> str:
    return "" if alpha == PAPER_ALPHA else f", at {percent(PAPER_ALPHA)},"


def ties_sentence(results: SceneResults, ranks: Integers, alpha: float) -> str:
    """Why the slider no longer moves a detector with those test ranks, if ties are why."""
    p = results.toy_model.scale.p(ranks)
    tied = Rate.of(ranks[results.set_numbers == 0] == ranks.max())
    if tied.share <= HIGHEST_ALPHA or ((alpha < p) & (p <= HIGHEST_ALPHA)).any():
        return ""
    return (
        f"{tied.fraction} iD points tie at its lowest score, and are never flagged: "
        "a higher false-alarm rate changes no count."
    )


def members_sentence(results: SceneResults, key: str, beside: tuple[str, ...]) -> str:
    """What a combination is made of, for one that is shown `beside` other detectors."""
    members = results.members(key)
    shared = with_and([results.title(member) for member in members if member in beside])
    return (
        f"Logistic regression on {with_and([results.title(member) for member in members])}. "
        f"Of the tiles beside it, it uses only {shared}."
    )


def scene_sentence(results: SceneResults) -> str:
    scene = results.scene
    accuracy = f"The classifier gets {results.toy_model.accuracy.fraction} iD test points right."
    if scene.clusters != PAPER.clusters:
        return accuracy
    if scene.training == PAPER.training:
        return (
            f"{accuracy} This scene was chosen to illustrate the paper: A, B and C were placed for "
            "this very network. Change the seed and see what survives."
        )
    return f"{accuracy} A, B and C were placed for the default network, not for this one."


def ensemble_sentence(results: SceneResults, alpha: float) -> str:
    caught = results.caught("ensemble", alpha)
    rival = max(("detector1", "detector2"), key=lambda key: results.caught(key, alpha).count)
    lead = caught.count - results.caught(rival, alpha).count
    start = f"At {percent(alpha)} false alarms the ensemble catches {caught.fraction} OODs"
    if lead > 0:
        return (
            f"{start}: {lead:,} more than {results.title(rival)}, the better of its two detectors."
        )
    outcome = f"{-lead:,} fewer than" if lead else "as many as"
    return (
        f"{start}: {outcome} {results.title(rival)} alone. "
        f"In the paper's Figure 3{_at_the_papers_rate(alpha)} it leads."
    )


def stall_sentence(results: SceneResults, alpha: float) -> str:
    """Why the slider no longer moves the visitor's ensemble, if a member's ties are why."""
    if not (ties := ties_sentence(results, results.verdicts(OWN).ranks, alpha)):
        return ""
    members = results.scene.ensemble.members
    tied = [
        key for key in members if ties_sentence(results, results.verdicts(key).ranks, HIGHEST_ALPHA)
    ]
    names = with_and([results.title(key) for key in tied or members])
    way_out = "The OR rule breaks them" if 0 < len(tied) < len(members) else "Add an indicator"
    return f"{ties} The ties come from {names}. {way_out}."


def false_alarm_sentence(results: SceneResults, alpha: float) -> str:
    sentence = (
        f"Asked for {percent(alpha)} false alarms, it raises {results.false_alarms(OWN, alpha)}."
    )
    members = results.scene.ensemble.members
    if results.scene.ensemble.rule != "or" or len(members) < 2:
        return sentence
    each = results.false_alarms(Judge("each", alpha, members), alpha)
    return (
        f"{sentence} Its threshold is calibrated as a whole: a plain OR of {len(members)} "
        f"indicators at {percent(alpha)} each would raise {each}."
    )
