from ood_core.toy import Scene, results_of
from ood_core.toy.scene import Ensemble
from ood_ui.scene.captions import catches_sentence, stall_sentence, ties_sentence


def test_the_papers_scene_is_not_compared_with_itself():
    results = results_of(Scene())
    assert catches_sentence(results, "pca", 0.05) == "Catches A and B; misses C."
    expected = "Catches A, B and C. At 5% false alarms it catches only A and B."
    assert catches_sentence(results, "pca", 0.2) == expected
    other = results_of(Scene().with_setting("dknn", "k", 5))
    assert "In the paper's scene, at 5%, it" in catches_sentence(other, "pca", 0.2)


def test_ties_are_blamed_just_when_no_higher_rate_changes_a_count():
    results = results_of(Scene())
    for key in ("dknn", "sbp"):
        most = results.verdicts(key, 0.5).flagged.sum()
        for alpha in (0.001, 0.005, 0.01, 0.02, 0.4):
            stuck = results.verdicts(key, alpha).flagged.sum() == most
            assert bool(ties_sentence(results, results.verdicts(key).ranks, alpha)) == stuck
    assert ties_sentence(results, results.verdicts("dknn").ranks, 0.05)


def test_an_ensemble_that_ties_stall_names_the_cause_and_a_way_out():
    stalled, free = (
        results_of(Scene(ensemble=Ensemble(("pca", "dknn"), r))) for r in ("max", "or")
    )
    assert stall_sentence(stalled, 0.2).endswith("come from DkNN. The OR rule breaks them.")
    assert not stall_sentence(stalled, 0.01) and not stall_sentence(free, 0.2)
