import numpy as np
import pandas as pd
import pytest

from ood_core import ExplorerError, Scorer, add, export
from ood_core.inputs.text.reader import SentenceReader, sentence_rows
from ood_core.maps.places import rows_with_words
from ood_core.rows.sets import SetInfo
from ood_core.workflows.build.calibrating import replace_inside
from tests.text_examples import sentences, text_study, tiny_model

pytestmark = pytest.mark.slow
SOME = ["pay my bill", "the soup", "please fly my ship a hotel road", "the soup"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return text_study(tmp_path_factory.mktemp("text"))


@pytest.fixture(scope="module")
def scorer(study):
    return Scorer(study.folder)


def alone(folder, kind):
    """What transformers itself makes of each sentence, with no padding."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = getattr(transformers, kind).from_pretrained(folder).requires_grad_(False)
    return [model(**tokenizer(each, return_tensors="pt")) for each in SOME]


@pytest.mark.parametrize(
    ("declared", "pool"),
    [
        ({"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False}, lambda t: t.mean(0)),
        ({"pooling_mode_cls_token": True}, lambda t: t[0]),
        ({"pooling_mode_max_tokens": True}, lambda t: t.max(0)),
        ({"pooling_mode": "lasttoken"}, lambda t: t[-1]),
        ({"pooling_mode": "weightedmean"}, lambda t: np.arange(1, len(t) + 1) @ t),
    ],
)
def test_an_encoder_pools_as_it_declares(tmp_path, declared, pool):
    from ood_core.inputs.text.network import TextNetwork

    features = TextNetwork(str(tiny_model(tmp_path, **declared)), {}).features(SOME)
    pooled = np.array([pool(o.last_hidden_state[0].numpy()) for o in alone(tmp_path, "AutoModel")])
    assert features == pytest.approx(pooled / np.linalg.norm(pooled, axis=1)[:, None], abs=1e-5)


@pytest.mark.parametrize("kind", ["Bert", "Roberta", "GPT2"])
def test_a_classifier_keeps_its_own_logits_and_their_order(tmp_path, kind):
    model = tiny_model(tmp_path / "model", ["Travel", "Bank", "Food"], kind=kind)
    study = text_study(tmp_path, model=model)
    assert study.classes == ("travel", "bank", "food") and "vim" in study.detectors
    own = [each.logits[0].numpy() for each in alone(model, "AutoModelForSequenceClassification")]
    assert Scorer(study).read(SOME).outputs.logits == pytest.approx(np.array(own), abs=1e-4)


def test_new_sentences_score_as_the_studys_own_did(study, scorer):
    kept = export(study).iloc[::9]
    assert list(kept["text"][:1]) == list(sentences(["bank", "food", "travel"], 400, 1)["said"][:1])
    again = scorer.score(kept["text"])
    assert again.index.equals(kept.index) and again["text"].equals(kept["text"])
    assert again["score_knn"].to_numpy() == pytest.approx(kept["score_knn"].to_numpy(), abs=1e-4)
    assert study.accuracy.share > 0.9


def test_strings_frames_and_files_are_read_alike(scorer, tmp_path):
    frame = pd.DataFrame({"Said": SOME})
    frame.to_csv(tmp_path / "new.csv", index=False)
    (tmp_path / "new.txt").write_text("\r\n".join(SOME), "utf-8-sig")
    expected = scorer.score(SOME)
    for source in (frame, np.array(SOME), tmp_path / "new.txt", str(tmp_path / "new.csv")):
        pd.testing.assert_frame_equal(scorer.score(source), expected)
    assert list(scorer.score("please open my bill.csv")["text"]) == ["please open my bill.csv"]
    for bad, cause in [("gone.csv", "no file"), (["a", " "], "row 2 has no"), ([1], "strings")]:
        with pytest.raises(ExplorerError, match=cause):
            scorer.score(bad)
    with pytest.raises(ExplorerError, match="among other: give it that column"):
        scorer.score(pd.DataFrame({"other": SOME}))


def test_cells_keep_their_spelling_and_empty_ones_are_named(tmp_path):
    (tmp_path / "a.csv").write_text('said;label\n007;a\nNA;a\n;b\n;\n"1,5; or so";b\n')
    reader = SentenceReader(text="said")
    info = SetInfo(name="in", title="", kind="in")
    rows = sentence_rows(reader.open(tmp_path / "a.csv", ""), info, "ab")
    assert list(rows.texts) == ["007", "NA", "1,5; or so"]
    assert "have no sentence, and are left out: row 3." in rows.warnings[0]


@pytest.mark.parametrize(
    "saved",
    [
        'Calls in May,\n,\nsaid,topic\n"well, pay",a\n"so; go, now",b\n',
        'sep=,\nsaid,topic\n"well, pay",a\n"so; go, now",b\n',
        "said\nwell, pay\nso; go, now\n",
    ],
)
def test_the_chosen_column_marks_the_header(tmp_path, saved):
    (tmp_path / "a.csv").write_text(saved)
    sheet = SentenceReader(text="said").open(tmp_path / "a.csv", "")
    assert sheet.table["said"].to_pylist() == ["well, pay", "so; go, now"]


def test_an_open_quote_that_swallows_rows_is_refused(scorer, tmp_path):
    (tmp_path / "a.tsv").write_text('said\ttopic\n"pay\ta\nmy bill\tb\nsoup"\ta\nrice\tb\n')
    with pytest.raises(ExplorerError, match="row 1 opens a quote"):
        scorer.score(tmp_path / "a.tsv")
    (tmp_path / "a.tsv").write_text('said\ttopic\n"pay\nmy bill"\ta\n')
    assert list(scorer.score(tmp_path / "a.tsv")["text"]) == ["pay\nmy bill"]
    assert not scorer.read(["pay\tmy\nbill"]).rows.warnings


def test_another_model_is_refused(study, tmp_path):
    with pytest.raises(ExplorerError, match="not the model"):
        Scorer(study, model=str(tiny_model(tmp_path, seed=1)))


def test_calibrating_and_adding_keep_every_sentence(tmp_path):
    study = text_study(tmp_path)
    sentences(["bank", "food"], 500, 7).to_csv(tmp_path / "more.csv", index=False)
    before = study.sentence(len(study) - 1), study.sentence(5, train=True)
    after, _ = replace_inside(Scorer(study), tmp_path / "more.csv")
    assert (after.sentence(len(after) - 1), after.sentence(5, train=True)) == before != ("", "")
    added = add(after, unlabelled=pd.DataFrame({"said": SOME, "desk": 7}), layouts=False)
    assert added.sentences() == [*after.sentences(), *SOME]
    assert added.metadata["desk"].count() == len(SOME)


def test_a_search_finds_the_beginnings_of_words(study):
    words = study.rows["text"].str.split()
    both = [at for at, each in enumerate(words) if {"card", "money"} <= set(each)]
    assert list(rows_with_words(study, "MON  card")) == both != []
    assert not len(rows_with_words(study, "ard"))
    assert not len(rows_with_words(study, ".*"))  # which is no pattern
    [starred] = rows_with_words(study, "*team")
    assert "*team*" in study.sentence(starred)
