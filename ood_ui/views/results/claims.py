"""The paper's claims, each with its outcome and the cases behind it."""

import streamlit as st

from ood_core.reproduction.claims import TOY, check_claims
from ood_core.reproduction.experiments import bears_on_claims
from ood_core.reproduction.exports import claims_csv
from ood_core.reproduction.findings import ClaimFinding, ClaimOutcome
from ood_core.reproduction.measuring import Evaluation
from ood_ui import url
from ood_ui.text import plain, with_and
from ood_ui.views.results.headline import our_evaluations
from ood_ui.widgets.presets import download_button, remarks, waiting

SCOPES = {"ours": "Our trained networks", "this": "This study alone"}
_BADGES = {
    ClaimOutcome.HOLDS: ":green-badge[:material/check: holding]",
    ClaimOutcome.FAILS: ":red-badge[:material/close: not holding]",
    ClaimOutcome.UNDECIDED: ":gray-badge[:material/question_mark: undecided]",
}


def _show_finding(finding: ClaimFinding) -> None:
    claim = finding.claim
    label = f"{_BADGES[finding.outcome]} {claim.statement} :gray[{claim.source}. {finding.tally}]"
    details = st.expander(label, key=f"claim_{claim.key}", on_change="rerun")
    if not details.open:
        return
    details.markdown(claim.test)
    if finding.cases:
        cases = sorted(finding.cases, key=lambda case: case.outcome.rank)
        lines = [
            {"Study": c.study, "Case": c.where, "Evidence": c.evidence, "Outcome": c.outcome.value}
            for c in cases
        ]
        details.dataframe(lines, hide_index=True)


def show_claims(name: str, on: Evaluation) -> None:
    known = our_evaluations().items()
    ours = {key: each for key, each in known if key == TOY or bears_on_claims(each.study)}
    judged = url.choice("evidence", SCOPES, "ours" if name in ours else "this")
    st.radio("Evidence", horizontal=True, **url.options("evidence", SCOPES, judged))
    evidence = ours if judged == "ours" else {name: on}
    with waiting() as progress:
        findings = check_claims(list(evidence.values()), progress)
    outcomes = [finding.outcome for finding in findings]
    counts = [f"**{outcomes.count(outcome)} {outcome}**" for outcome in reversed(ClaimOutcome)]
    where = f"{len(evidence)} studies" if len(evidence) > 1 else plain(with_and([*evidence]))
    st.markdown(f"Of {len(findings)} claims, on {where}: {with_and(counts)}.")
    st.caption(
        "A case is decided only if its 95% interval is clear of the bar. A claim is not holding "
        "only if it would fall short even with every undecided case on its side. Our networks and "
        "some of our sets are not the paper's, so this tests how far a claim carries, not whether "
        "the paper measured it rightly. Open a claim to see its cases."
    )
    with st.container(gap="xsmall"):
        for finding in findings:
            _show_finding(finding)
    download_button("CSV", lambda: claims_csv(findings), "claims.csv")
    st.caption(f"The evidence is from {plain(with_and([*evidence]))}.")
    for caveat in dict.fromkeys(it for each in evidence.values() for it in each.study.caveats):
        concerned = [key for key, each in evidence.items() if caveat in each.study.caveats]
        remarks(f"{with_and(concerned)}: {caveat}")
