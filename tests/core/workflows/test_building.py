from tests.own_examples import blobs, drafted


def test_the_summary_says_what_becomes_of_the_id_rows(tmp_path):
    draft = drafted(tmp_path, blobs(90, 0), test=blobs(240, 1))
    assert "48 to tune, 96 to set the thresholds, 96 to test them" in draft.facts["iD rows"]


def test_a_build_reports_a_few_tasks_and_a_share_that_only_grows(tmp_path):
    told = []
    draft = drafted(tmp_path, blobs(90, 0), blobs(90, 1), far=blobs(30, 2, 5))
    draft.build(tmp_path / "study", lambda *news: told.append(news), layouts=False)
    tasks, shares = zip(*told, strict=True)
    assert len(set(tasks)) == 4
    assert list(shares) == sorted(shares) and shares[0] == 0 and 0.8 < shares[-1] <= 1
