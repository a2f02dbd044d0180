"""The paper's empirical claims, each as a computation on our studies."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

from ood_core.base.progress import Progress, silent
from ood_core.base.stats.bootstrap import PR_METRICS, ROC_METRICS
from ood_core.base.stats.rates import Rate
from ood_core.judging.judge import Judge
from ood_core.judging.verdicts import Verdict
from ood_core.reproduction.experiments import BASELINES, DETECTORS, ENSEMBLE, PARTS, setting_of
from ood_core.reproduction.findings import (
    ALL,
    ALMOST_ALL,
    ANY,
    MOST,
    Case,
    Claim,
    ClaimFinding,
    ClaimOutcome,
)
from ood_core.reproduction.measuring import METRIC_TITLES, Entry, Evaluation

Studies = Sequence[Evaluation]

TOY = "moons"
PROXIED = Entry("ensemble", "fgsm")
SIMILAR = 2.0  # AUROC points
FIGURE_2 = {"mahalanobis_global": "A", "pca": "AB", "dknn": "C"}


def _benchmarks(studies: Studies) -> Studies:
    """The toy's clusters were placed to suit the paper, so it counts only when it is alone."""
    return [each for each in studies if each.study.name != TOY] or studies


def _toys(studies: Studies) -> Studies:
    return [each for each in studies if each.study.name == TOY and each.sets == [*"ABC"]]


def _contest(
    on: Evaluation, entry: Entry, rivals: Sequence[Entry], metric: str, ood_set: str | None
) -> Iterator[Case]:
    """`entry` against whichever rival it fares worst against."""
    if not all(on.has(each, ood_set) for each in (entry, *rivals)):
        return
    leads = {rival: on.lead(entry, rival, metric, ood_set) for rival in rivals}
    rival = min(
        leads, key=lambda each: (ClaimOutcome.above(leads[each].interval).rank, leads[each].value)
    )
    where = f"{on.set_title(ood_set)}, {METRIC_TITLES[metric]}"
    yield Case.of_lead(on.study.name, where, on.title(rival), leads[rival])


def _beats(
    entry: Entry, rivals: Sequence[Entry], metrics: Sequence[str], studies: Studies, only: str = ""
) -> Iterator[Case]:
    for on in _benchmarks(studies):
        for ood_set in [only] if only else on.sets:
            for metric in metrics:
                yield from _contest(on, entry, rivals, metric, ood_set)


def _across_networks(studies: Studies) -> list[Case]:
    cases = [
        case
        for on in _benchmarks(studies)
        for case in _contest(on, ENSEMBLE, BASELINES, "auroc", None)
    ]
    return cases if len(cases) > 1 else []


def _proxies_suffice(studies: Studies) -> Iterator[Case]:
    for on in _benchmarks(studies):
        for name in on.sets:
            if on.has(PROXIED, name) and on.has(ENSEMBLE, name):
                lead, where = on.lead(PROXIED, ENSEMBLE, "auroc", name), on.set_title(name)
                yield Case.of_lead(on.study.name, where, on.title(ENSEMBLE), lead, -SIMILAR)


def _order_reverses(studies: Studies) -> Iterator[Case]:
    for pair in combinations(studies, 2):
        one, other = (setting_of(on.study) for on in pair)
        if not (one and other and one != other and one.in_set == other.in_set):
            continue
        if pair[0].sets != pair[1].sets or not all(on.has(p) for on in pair for p in PARTS):
            continue
        for first, second in combinations(PARTS, 2):
            leads = [on.lead(first, second, "auroc") for on in pair]
            sides = {ClaimOutcome.above(lead.interval) for lead in leads}
            outcome = ClaimOutcome.HOLDS if len(sides) == 2 else ClaimOutcome.FAILS
            yield Case(
                " and ".join(on.study.name for on in pair),
                f"{pair[0].title(first)} less {pair[0].title(second)}",
                ", then ".join(lead.text(signed=True) for lead in leads),
                ClaimOutcome.UNDECIDED if ClaimOutcome.UNDECIDED in sides else outcome,
            )


def _figure_2(studies: Studies) -> Iterator[Case]:
    for on in _toys(studies):
        for key, caught in FIGURE_2.items():
            flagged = on.study.verdicts(Judge(key)).flagged
            for name in on.sets:
                rate = Rate.of(flagged[on.study.test_rows(name)])
                as_drawn = rate if name in caught else replace(rate, count=rate.total - rate.count)
                where = f"{on.title(Entry(key))} {'catches' if name in caught else 'misses'} {name}"
                yield Case(TOY, where, f"flags {rate}", ClaimOutcome.above(as_drawn.interval, 0.5))


def _figure_3(studies: Studies) -> Iterator[Case]:
    ensemble, *rivals = (Entry(entry.detector, "all") for entry in (ENSEMBLE, *DETECTORS))
    for on in _toys(studies):
        for rival in rivals:
            yield from _contest(on, ensemble, [rival], "tnr95", None)


def _figure_4(studies: Studies) -> Iterator[Case]:
    for on in studies:
        if not on.has(ENSEMBLE, "scifar100"):
            continue
        study = on.study
        missed = study.test_rows("scifar100") & ~study.verdicts(Judge("mahalanobis")).flagged
        codes = study.verdicts(Judge("ensemble", fitted_on="own", ood_set="scifar100")).codes
        for kind, verdict in (("EU", Verdict.EPISTEMIC), ("AU", Verdict.ALEATORIC)):
            rate = Rate.of(codes[missed] == verdict)
            outcome = ClaimOutcome.HOLDS if rate.count >= 2 else ClaimOutcome.FAILS
            yield Case(
                study.name, f"Through {kind} alone", f"catches {rate.fraction} missed", outcome
            )


_EACH_CELL = "A case is one study, OOD set and metric. It holds if the ensemble beats every rival."
_ALL_FIVE = ROC_METRICS + PR_METRICS

CLAIMS = (
    Claim(
        "baselines",
        "The ensemble beats SBP, ODIN and Mahalanobis in almost all cases.",
        "Table 1",
        _EACH_CELL,
        ALMOST_ALL,
        partial(_beats, ENSEMBLE, BASELINES, ROC_METRICS),
    ),
    Claim(
        "aupr",
        "It beats them on AUPR in most cases.",
        "Tables 3 to 8",
        _EACH_CELL,
        MOST,
        partial(_beats, ENSEMBLE, BASELINES, PR_METRICS),
    ),
    Claim(
        "fgsm",
        "Weights learnt from FGSM proxies perform much as those learnt from real OODs.",
        "Table 9",
        f"A case is one study and OOD set. It holds if AUROC falls by under {SIMILAR:g} points.",
        ALMOST_ALL,
        _proxies_suffice,
        "a study that was built with its model, and OOD sets with tuning rows",
    ),
    Claim(
        "indicators",
        "The ensemble beats each of its four indicators in all cases.",
        "Tables 10 to 12",
        _EACH_CELL,
        ALL,
        partial(_beats, ENSEMBLE, PARTS, _ALL_FIVE),
    ),
    Claim(
        "detectors",
        "The ensemble beats each of its two detectors in almost all cases.",
        "Table 13",
        _EACH_CELL,
        ALMOST_ALL,
        partial(_beats, ENSEMBLE, DETECTORS, _ALL_FIVE),
    ),
    Claim(
        "architecture",
        "Which indicator is better depends on the classifier's architecture.",
        "Appendix A.3.3",
        "A case is two indicators on two networks with the same data. It holds if their order by "
        "mean AUROC reverses. Our networks also differ in their training.",
        ANY,
        _order_reverses,
        "two networks on the same data",
    ),
    Claim(
        "generalises",
        "The ensemble's advantage carries across architectures.",
        "Section 5",
        "A case is one study. It holds if the ensemble beats all three baselines on mean AUROC.",
        ALL,
        _across_networks,
        "two studies or more",
    ),
    Claim(
        "near",
        "The ensemble stays ahead on OODs that look like the iD classes.",
        "Section 5",
        "As for Table 1, on SCIFAR100 alone.",
        ALMOST_ALL,
        partial(_beats, ENSEMBLE, BASELINES, ROC_METRICS, only="scifar100"),
        "a study with SCIFAR100",
    ),
    Claim(
        "figure2",
        "On half-moons chosen to show it, global Mahalanobis catches only A, PCA A and B, and DkNN "
        "only C.",
        "Figure 2",
        "To catch a cluster is to flag over half of it at 5% false alarms. Our scene was chosen to "
        "illustrate the paper, so this shows only that such a scene exists.",
        ALL,
        _figure_2,
        "the half-moons study",
    ),
    Claim(
        "figure3",
        "On that chosen scene, two detectors together have a higher TNR than either alone.",
        "Figure 3",
        "A case is one detector, fitted like the ensemble on all three clusters of that scene.",
        ALL,
        _figure_3,
        "the half-moons study",
    ),
    Claim(
        "figure4",
        "The ensemble catches SCIFAR100 pictures that Mahalanobis misses, through both EU and AU.",
        "Figure 4",
        "A case is one study and kind, at 5% false alarms. It holds with two pictures that "
        "this kind alone sees, as many as the paper shows. The weights are SCIFAR100's own, as in "
        "the paper; the map's Figure 4 uses those of all the sets, and so can differ.",
        ALL,
        _figure_4,
        "a study with SCIFAR100",
    ),
)


def check_claims(studies: Studies, progress: Progress = silent) -> list[ClaimFinding]:
    findings = []
    for number, claim in enumerate(CLAIMS):
        cases = []
        for case in claim.cases(studies):
            progress(f"Checking {claim.source} on {case.study}", number / len(CLAIMS))
            cases.append(case)
        findings.append(ClaimFinding(claim, tuple(cases)))
    return findings
