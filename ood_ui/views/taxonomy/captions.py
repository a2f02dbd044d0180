"""Sentences about the detectors, each worked out from their readings."""

import math

from ood_core.base.stats.rates import Rate
from ood_core.detectors.indicators import INDICATORS
from ood_core.teaching.taxonomy.readings import OTHERS, SPLITTERS, TABLE_2
from ood_core.teaching.taxonomy.training_queue import Survey
from ood_core.teaching.taxonomy.truths import EXPECTED, Extent, Following, Leaning, TrueMaps
from ood_ui.scene.captions import NO_CLUSTER, catch_clauses
from ood_ui.text import markdown_table, with_and

PLACES = {Extent.NEAR: "Near the data", Extent.WHOLE: "Over the whole plot"}
FILERS = dict.fromkeys(TABLE_2, "in Table 2") | dict.fromkeys(
    OTHERS, "by the paper, outside Table 2"
)
LEANINGS = {
    Leaning.OVERLAP: "follows overlap",
    Leaning.SPARSITY: "follows low density",
    Leaning.BOTH: "follows overlap and low density about alike",
    Leaning.NEITHER: "follows neither overlap nor low density",
}


def signed(correlation: float) -> str:
    return "undefined" if math.isnan(correlation) else f"{correlation:z.2f}".replace("-", "−")


def following_clause(following: Following) -> str:
    overlap, sparsity = map(signed, following)
    figures = f"correlation {overlap} with overlap, {sparsity} with low density"
    return f"{LEANINGS[following.leaning]} ({figures})"


def catches_sentence(clusters: dict[str, Rate]) -> str:
    clauses = catch_clauses(clusters)
    return f"It {clauses}." if clauses else NO_CLUSTER


def disagreements(survey: Survey, extent: Extent) -> str:
    """A count of those that behave as they are filed, and a Markdown list of the rest."""
    found = survey.followings(extent)
    filed = {key: INDICATORS[key].facts.uncertainty for key in found}
    odd = [key for key in found if found[key].leaning is not EXPECTED[filed[key]]]
    rows = [key for key in TABLE_2 if key in found]
    so_far = "" if len(rows) == len(TABLE_2) else " measured so far"
    lines = [
        f"{PLACES[extent]}, **{len(set(rows) - set(odd))} of the {len(rows)}** detectors of "
        f"Table 2{so_far} follow the truth that they are filed under.\n"
    ]
    for key in sorted(odd, key=lambda key: not found[key].contradicts(filed[key])):
        where = FILERS.get(key, "here")
        lines.append(
            f"- **{INDICATORS[key].facts.title}** is filed under {filed[key].short} {where}, but "
            f"{following_clause(found[key])}."
        )
    return "\n".join(lines)


def cells_sentence(maps: TrueMaps, extent: Extent) -> str:
    cells = int(maps.near.sum()) if extent is Extent.NEAR else len(maps.near)
    start = f"Measured on {cells:,} of the plot's {len(maps.near):,} cells."
    if math.isnan(kinship := maps.kinship(extent)):
        return f"{start} The overlap is the same on all of them, so nothing can follow it."
    return f"{start} On those, the two truths' correlation with each other is {signed(kinship)}."


def parts_table(survey: Survey, extent: Extent) -> str:
    """In Markdown: each method's two parts, against the two truths."""
    lines = [
        ["Method", "Part", "Overlap", "Low density", "It"],
        ["---", "---", "--:", "--:", "---"],
    ]
    for key, method in SPLITTERS.items():
        parts = survey.readings[key].parts_following(extent) if key in survey.readings else ()
        for part, following in zip(("Expected entropy", "Mutual information"), parts, strict=False):
            lines.append([method, part, *map(signed, following), LEANINGS[following.leaning]])
    return markdown_table(lines)


def split_sentence(survey: Survey, maps: TrueMaps, key: str = "deep_ensemble") -> str:
    expected, information = survey.readings[key].split
    clauses = []
    for place, cells in (("near the data", maps.near), ("away from it", ~maps.near)):
        if (total := (expected + information)[cells].sum()) > 0:
            clauses.append(f"{information[cells].sum() / total:.0%} of the entropy {place}")
    if not clauses:
        return "The members are all certain, everywhere on this plot."
    sentence = f"On this scene, mutual information makes up {with_and(clauses)}."
    if maps.near.all():
        return sentence
    agreeing = Rate.of(information[~maps.near] < 0.01)
    return (
        f"{sentence} It stays under 0.01 nats on {agreeing.fraction} cells away from the data: "
        "where the members agree, it cannot notice that data is missing."
    )
