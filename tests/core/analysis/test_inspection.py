from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import Delaunay
from sklearn.metrics import roc_auc_score

from ood_core import Judge, export, open_study
from ood_core.analysis import groups
from ood_core.analysis.failing import surprises
from ood_core.analysis.outcomes import (
    Outcomes,
    by_suspicion,
    called_out,
    catchers,
    figure_4_alpha,
    fired_patterns,
    split,
)
from ood_core.analysis.reasons import explain_row
from ood_core.judging.verdicts import Verdict
from ood_core.maps import places

SETS = ("near", "far")


@pytest.fixture(scope="module")
def study():
    return open_study("fashion")


@pytest.fixture(scope="module")
def table(study):
    """The exported test rows, from which each view is worked out again with pandas."""
    return export(study).query("role == 'test'")


@pytest.fixture(scope="module")
def outcomes(study):
    return Outcomes(study, Judge(), SETS)


@pytest.mark.parametrize("seed", range(5))
def test_a_convex_outline_holds_what_its_triangles_hold(seed):
    random = np.random.default_rng(seed)
    turns = np.sort(random.uniform(0, 2 * np.pi, 9))
    outline = np.column_stack([2 * np.cos(turns), np.sin(turns)])
    xy = random.normal(size=(2000, 2))
    expected = Delaunay(outline).find_simplex(xy) >= 0
    assert expected.any()
    assert (places.inside(xy, outline) == expected).all()


def test_the_notch_of_a_concave_outline_is_outside():
    u_shape = np.array([[0, 0], [3, 0], [3, 3], [2, 3], [2, 1], [1, 1], [1, 3], [0, 3]])
    xy = np.array([[0.5, 2], [1.5, 2], [2.5, 2], [1.5, 0.5], [0.5, 1], [4, 1]])
    assert places.inside(xy, u_shape).tolist() == [True, False, True, True, True, False]


def test_misses_run_from_nearly_caught_to_most_normal(study, table, outcomes):
    ordered = by_suspicion(study, Judge(), outcomes.misses)
    assert set(ordered) == set(table.query("is_ood and verdict == 'none'").index)
    assert table.loc[ordered, "p_best"].is_monotonic_increasing


def test_accuracy_of_accepted_and_refused_rows(table, outcomes):
    inside = table.query("set == 'in'")
    counts = pd.crosstab(inside["verdict"] == "none", inside["label"] == inside["predicted"])
    accepted, refused = outcomes.accepted_accuracy, outcomes.misclassified_alarms
    assert (accepted.count, accepted.total) == (counts.loc[True, True], counts.loc[True].sum())
    assert (refused.count, refused.total) == (counts.loc[False, False], counts.loc[False].sum())


def test_confusion_is_a_crosstab_whose_cells_open_their_rows(study, table, outcomes):
    missed = table.query("is_ood and verdict == 'none'")
    lines, found = groups.confusion(outcomes, 3)
    assert found == missed["label"].nunique()
    assert [line.label for line in lines] == list(missed["label"].value_counts().index[:3])
    for line in lines:
        own = missed[missed["label"] == line.label]
        assert line.missed.total == (table["label"] == line.label).sum()
        for number, name in enumerate(study.classes):
            expected = list(own.index[own["predicted"] == name])
            assert line.predictions[number] == len(expected)
            assert list(groups.cell_rows(outcomes, line.ood_set, line.label, number)) == expected


def test_the_papers_guesses_are_judged_by_the_commonest_prediction():
    study = open_study("cifar10")
    missed = export(study).query("role == 'test' and set == 'scifar100' and verdict == 'none'")
    guesses = groups.paper_guesses(Outcomes(study, Judge(), ("scifar100",)))
    assert len(guesses) == 4
    for guess in guesses:
        counts = Counter(missed.loc[missed["label"] == guess.label, "predicted"])
        assert guess.rate.count == counts[guess.guessed]
        assert guess.holds == (counts[guess.guessed] == max(counts.values()))


def test_fired_patterns_and_pairs_follow_the_p_values(study, table, outcomes):
    oods = table.query("is_ood")
    judge = Judge("each", 0.1, ("mahalanobis", "odin"))
    expected = (oods["p_mahalanobis"] <= 0.1) + 2 * (oods["p_odin"] <= 0.1)
    ranks, limit = catchers(study, judge).values(), study.verdicts(judge).limit
    assert (fired_patterns(ranks, limit, outcomes.oods) == expected).all()
    parts = split(*(Outcomes(study, Judge(key, 0.1), SETS) for key in judge.indicators))
    for code, name in enumerate(["neither", "first", "second", "both"]):
        assert list(parts[name]) == list(oods.index[expected == code])


def test_a_combination_is_set_beside_its_keenest_indicators_of_each_kind(study):
    judge, ranked = Judge("best", 0.1), study.ranked
    (_, own), *others = catchers(study, judge).items()
    limit, table = study.verdicts(judge).limit, export(study, judge)
    assert ((own <= limit) == (table["verdict"] != "none")).all()
    assert [ranked.indicators[key].uncertainty.short for key, _ in others] == ["EU"] * 2 + [
        "AU"
    ] * 2
    for key, ranks in others:
        assert key in ranked.consulted(judge)
        assert ((ranks <= limit) == (table[f"p_{key}"] <= 0.1)).all()


def test_figure_4_calls_out_two_of_each_that_only_the_ensemble_catches():
    study = open_study("cifar10")
    alpha = figure_4_alpha(study)
    judges = [Judge(key, alpha) for key in ("ensemble", "mahalanobis")]
    pair = (Outcomes(study, judge, ("scifar100",)) for judge in judges)
    rows = export(study, judges[0])
    called = rows.loc[np.concatenate(list(called_out(*pair).values()))]
    assert list(called["verdict"]) == ["epistemic"] * 2 + ["aleatoric"] * 2
    assert called.eval("set == 'scifar100' and role == 'test' and p_mahalanobis > @alpha").all()


def test_rows_that_both_kinds_catch_are_called_out_where_one_kind_has_too_few():
    study, seen = open_study("moons"), set()
    for alpha, rival in product((0.01, 0.05, 0.2), ("odin", "mahalanobis", "pca", "conformance")):
        judge, other = Judge("each", alpha), Judge(rival, alpha)
        pair = [Outcomes(study, each, ("A", "B", "C")) for each in (judge, other)]
        names = study.verdicts(judge).names
        gained = list(names[split(*pair)["first"]])
        chosen = called_out(*pair)
        alone = sum(min(2, gained.count(name)) for name in ("epistemic", "aleatoric"))
        assert sum(map(len, chosen.values())) == min(4, alone + gained.count("both"))
        for verdict, rows in chosen.items():
            assert set(names[rows]) <= {verdict.name.lower()}
            seen.update(names[rows])
    assert seen == {"epistemic", "aleatoric", "both"}


@pytest.mark.parametrize("detector", ["together", "each", "odin", "ensemble", "ood_free"])
def test_an_explanation_agrees_with_the_study(study, detector):
    judge = Judge(detector)
    verdicts = study.verdicts(judge)
    for row in np.random.default_rng(0).choice(len(study), 25):
        told = explain_row(study, judge, row)
        assert told.verdict == verdicts.codes[row]
        assert sum(count for _, count in told.company) == 50
        assert f"{told.company[0][1]} " in told.sentence
        if told.p < 1:
            assert study.verdicts(Judge(detector, told.p)).flagged[row]
            assert not study.verdicts(Judge(detector, told.p - 1e-5)).flagged[row]
        if detector in study.ranked.combinations:
            assert not told.fired and not any(each.fires for each in told.evidence)
        else:
            fired = [each.title for each in told.evidence if each.consulted and each.fires]
            assert fired == [study.ranked.title(key) for key in verdicts.fired(row)]
            assert bool(fired) == (told.verdict is not Verdict.NONE)


def test_a_miss_is_told_of_its_keenest_indicator_only_if_few_ordinary_rows_would_be(study):
    judge, keys = Judge("odin"), list(study.ranked.indicators)
    keenest = np.min([study.p_values(key) for key in keys], axis=0)
    ordinary = keenest[study.test_rows("in")]
    assert (ordinary <= judge.alpha).mean() > 0.3  # so one small p-value among so many is no news
    named = []
    for row in np.flatnonzero(~study.verdicts(judge).flagged)[::500]:
        told = explain_row(study, judge, row)
        assert told.keenest.p == keenest[row]
        assert told.p_of_any == pytest.approx((ordinary <= keenest[row]).mean(), abs=0.04)
        named.append(f"Yet {told.keenest.title} finds" in told.sentence)
        assert named[-1] == (told.p_of_any <= judge.alpha)
    assert 0 < sum(named) < len(named)


def test_a_combination_may_catch_through_both_kinds(study):
    told = replace(explain_row(study, Judge("ensemble"), 0), verdict=Verdict.BOTH)
    assert "(EU) and " in told.sentence and told.sentence.endswith("(AU).")


def test_shares_differ_between_rows_as_the_ensembles_score_does(study):
    judge = Judge("ensemble")
    totals = [sum(s.amount for s in explain_row(study, judge, row).shares) for row in (0, 9000)]
    scores = study.scores("ensemble")
    assert totals[0] - totals[1] == pytest.approx(scores[0] - scores[9000])


@pytest.mark.parametrize("name", ["cifar10", "fashion"])
def test_an_indicator_that_is_worse_than_chance_is_named(name):
    study = open_study(name)
    rows = export(study).query("role == 'test'")
    said = " ".join(surprises(study, Judge(), tuple(study.ood_sets)))
    for key in Judge().indicators:
        auroc = roc_auc_score(rows["is_ood"], rows[f"score_{key}"])
        assert (study.ranked.title(key) in said) == (auroc < 0.45)
