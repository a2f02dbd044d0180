"""What each column of a table is taken for, in the training table and in later ones."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.preprocessing import StandardScaler

from ood_core import ExplorerError
from ood_core.base.progress import silent
from ood_core.inputs.options import BuildOptions
from ood_core.inputs.sources import Sources
from ood_core.inputs.tables.kind import TableExtractor
from ood_core.inputs.tables.shape import TableShape
from ood_core.scoring.scorer import NEW_ROWS
from ood_core.workflows.build.drafting import draft
from tests.own_examples import CLASSES, blobs

TABLE = blobs(60, 0)
NAMES = [f"f{at}" for at in range(6)]
FEATURES = TABLE[NAMES].to_numpy()
WORDS = ["width", "height", "depth", "mass", "age", "tilt"]


def set_up(train, **options):
    return TableExtractor.set_up(Sources(train), BuildOptions(name="t", **options), silent)


def scored(shape, source):
    """As `score` reads it, with a shape that has been through JSON."""
    shape = TableShape.model_validate_json(shape.model_dump_json())
    return TableExtractor(shape).read(source, NEW_ROWS, silent)


def released(shape):
    keys = {"features", "width", "precision", "logits", "classes"}
    return TableShape(**shape.model_dump(include=keys))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (path := tmp_path / name).write_text(text)
        return path

    return save


def test_columns_are_chosen_by_name_or_pattern(saved):
    table = TABLE.rename(columns={"label": "Species"}).assign(
        label=7, tag=[f"{at:03}" for at in range(60)], **{"mass [g]": 2.5}, secret="s"
    )
    choices = {"label": "species", "id": "t?g", "features": ["f*"], "meta": ["f5", "mass [g]"]}
    setup = set_up(saved(table), ignore=["*"], **choices)
    shape, facts = setup.record, setup.facts
    assert (shape.features, shape.label, shape.id) == (tuple(NAMES[:5]), "Species", "tag")
    assert (facts["Metadata"], facts["Left out"]) == ("f5, label, mass [g]", "secret")
    later = scored(shape, saved(table.iloc[:, ::-1]))
    np.testing.assert_allclose(later.outputs.features, FEATURES[:, :5], rtol=1e-6)
    assert later.ids[7] == "007" and not later.warnings
    for wrong, complaint in (({"label": "kind"}, "no column kind"), ({"id": "f*"}, "name one")):
        with pytest.raises(ExplorerError, match=complaint):
            set_up(table, **wrong)


def test_only_what_counts_rows_is_an_index_and_truths_are_features(saved):
    table = TABLE.rename(columns={"f0": "level_1", "f1": "Index"}).assign(ripe=TABLE["f0"] > 0)
    setup = set_up(saved(table.sample(frac=1, random_state=0).reset_index().to_csv()))
    assert setup.record.features == ("level_1", "Index", *NAMES[2:], "ripe")
    assert setup.facts["Left out"] == "Unnamed: 0, index"
    assert setup.train.outputs.features[:, -1].sum() == table["ripe"].sum()


def test_probabilities_and_a_single_logit_are_the_classifier():
    chances = softmax(FEATURES[:, :3], axis=1)
    table = TABLE.assign(**{f"prob_{CLASSES[at]}": chances[:, at] for at in (2, 0, 1)})
    setup = set_up(table)
    outputs = scored(setup.record, table).outputs
    assert outputs.features.shape[1] == 6
    np.testing.assert_allclose(softmax(outputs.logits, axis=1), chances, atol=1e-6)

    two = TABLE.assign(label=np.where(TABLE["f0"] > 1, "yes", "no"), logit=TABLE["f0"] - 1)
    shape = set_up(two).record
    outputs = scored(shape, two).outputs
    assert shape.width == 6 and shape.classes == ("no", "yes")
    assert (outputs.logits.argmax(axis=1) == (two["logit"] > 0)).all()
    assert "prob_rain" in set_up(TABLE.assign(prob_rain=chances[:, 0])).record.features


def test_a_released_study_reads_its_columns_as_it_did():
    table = TABLE.assign(logit=1.5, uuid="u", emb=list(FEATURES), f6=True)
    shape = TableShape(
        features=(*NAMES, "logit"), width=7, precision="float64", logits=(), classes=CLASSES
    )
    rows = scored(shape, table)
    np.testing.assert_array_equal(rows.outputs.features, table[[*NAMES, "logit"]])
    assert rows.ids is None


def test_an_array_is_matched_by_position_only_where_that_is_certain():
    numbered = TABLE.rename(columns=lambda name: name.replace("f", "feature_")).iloc[:, ::-1]
    for train in (TABLE, numbered):
        read = scored(set_up(train).record, FEATURES)
        np.testing.assert_allclose(read.outputs.features, FEATURES, rtol=1e-6)
        assert not read.warnings
    named = pd.DataFrame(FEATURES, columns=WORDS).assign(label=TABLE["label"])
    for train in (named, TABLE.iloc[:, ::-1]):
        for array in (FEATURES, FEATURES[0]):
            with pytest.raises(ExplorerError, match=r"have no names.*pandas\.DataFrame"):
                scored(set_up(train).record, array)
    nameless = set_up({"features": FEATURES, "labels": TABLE["label"]}).record
    assert len(scored(nameless, TABLE)) == 60
    with pytest.raises(ExplorerError, match="call them feature_0"):
        scored(nameless, named)


def test_a_list_of_logits_needs_a_certain_order():
    logits = FEATURES[:, [2, 0, 1]]
    table, arrays = TABLE.copy(), {"features": FEATURES, "logits": logits}
    table[["logit_cat", "logit_ant", "logit_bee"]] = logits
    with pytest.raises(ExplorerError, match="build with `classes=`"):
        scored(set_up(table).record, arrays)
    told = scored(set_up(table, classes=["cat", "ant", "bee"]).record, arrays)
    np.testing.assert_allclose(told.outputs.logits, FEATURES[:, :3], rtol=1e-6)


def test_a_stored_study_takes_arrays_in_its_training_tables_order():
    table = pd.DataFrame(FEATURES, columns=[f"feature_{word}" for word in WORDS])
    logits = FEATURES[:, [2, 0, 1]]
    table[["logit_cat", "logit_ant", "logit_bee"]] = logits
    orders = {"array_features": tuple(table)[:6], "array_logits": ("cat", "ant", "bee")}
    shape = released(set_up(table.assign(label=TABLE["label"])).record).model_copy(update=orders)
    by_name = scored(shape, table).outputs
    arrays = scored(shape, {"features": FEATURES, "logits": logits})
    np.testing.assert_array_equal(arrays.outputs.features, by_name.features)
    np.testing.assert_array_equal(arrays.outputs.logits, by_name.logits)
    assert "cat, ant, bee" in arrays.warnings[1]
    labelled = {"features": FEATURES, "logits": FEATURES[:, :3], "labels": TABLE["label"]}
    np.testing.assert_array_equal(scored(shape, labelled).outputs.logits, by_name.logits)

    old = scored(released(shape), {"features": FEATURES, "logits": logits})
    np.testing.assert_allclose(old.outputs.features, FEATURES, rtol=1e-6)
    assert "feature_age, feature_depth" in old.warnings[0] and "ant, bee, cat" in old.warnings[1]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("a,b\n1,2\n,\n3,4\n", "row 2 is empty"),
        ("5,7\n1,2\n3,4\n", "no header"),
        ("1,2\n3,4\n5,6\n", "no header"),
        ("0,1\n2,3\n4,5\n", "no header"),
        ("a;b\n1,5;987\n2,25;1.064\n", "row 2, column b holds '1.064' .* thousands"),
    ],
)
@pytest.mark.parametrize("named", [True, False])
def test_score_gives_a_line_a_row_or_refuses(saved, text, complaint, named):
    arrays = {"features": FEATURES[:, :2], "labels": TABLE["label"]}
    table = TABLE[["f0", "f1", "label"]].set_axis(["a", "b", "label"], axis=1)
    with pytest.raises(ExplorerError, match=complaint):
        scored(set_up(table).record if named else released(set_up(arrays).record), saved(text))


def test_a_stored_study_still_refuses_a_gap(saved):
    with pytest.raises(ExplorerError, match="row 1, column f2 is empty or NaN"):
        scored(released(set_up(TABLE).record), saved(TABLE.assign(f2="NA")))


def test_build_sets_aside_rows_with_gaps_in_a_networks_features(saved):
    table = TABLE.astype(object).assign(id=[f"r{at}" for at in range(60)], country="NA")
    table.loc[[3, 41], "f2"], table.loc[5, "label"], table.loc[9] = "NA", "NA", None
    setup = set_up(saved(table.rename(columns={f"f{at}": f"feature_{at}" for at in range(6)})))
    rows, said = setup.train, " ".join(setup.train.warnings)
    assert rows.positions.tolist() == [at for at in range(60) if at not in (3, 9, 41)]
    assert "gap in feature_2: rows 4 (r3), 42 (r41)" in said and "label NA" in said
    assert setup.classes == tuple(CLASSES) and set(rows.metadata["country"]) == {"NA"}
    continents = TABLE.replace({"label": {"ant": "NA", "bee": "EU", "cat": "AS"}})
    assert set_up(saved(continents)).classes == ("AS", "EU", "NA")


def test_a_label_in_another_case_is_its_class():
    test = blobs(30, 1)
    drafted = draft(Sources(TABLE, test.replace({"label": {"cat": "Cat"}})), BuildOptions(name="t"))
    assert drafted.plan.sets[0].labels.tolist() == test["label"].tolist()
    assert "Cat as cat" in drafted.warnings[0] and "OOD set" not in " ".join(drafted.warnings)


def test_ids_come_from_an_index_and_are_never_rounded(tmp_path):
    shape, large = set_up(TABLE).record, 2**60 + 1
    indexed = TABLE.set_axis(pd.RangeIndex(100, 160, name="ID"))
    indexed.to_parquet(tmp_path / "t.parquet")
    for source in (indexed, tmp_path / "t.parquet"):
        assert scored(shape, source).ids[1] == "101"
    assert scored(shape, TABLE.assign(id=large).iloc[0]).ids[0] == str(large)
    with pytest.raises(ExplorerError, match="rounded its id"):
        scored(shape, TABLE[NAMES].assign(id=large).iloc[0])
    with pytest.raises(ExplorerError, match="give them as text"):
        scored(shape, TABLE.assign(id=float(large)))


def test_a_column_of_ids_that_no_two_rows_share_names_them_and_stays_metadata():
    table = TABLE.assign(shop_id=["a", "b"] * 30, customer_id=[f"C{at}" for at in range(60)])
    setup = set_up(table)
    later = setup.extractor.read(table[5:], setup.train.info, silent)
    assert (
        later.ids[0]
        == later.metadata["customer_id"][0]
        == scored(setup.record, table).ids[5]
        == "C5"
    )
    assert scored(setup.record, table.drop(columns="customer_id")).ids is None
    assert set_up(table.reindex(range(-2, 60))).train.ids[0] == "C0"  # under two blank rows
    assert set_up(table, ignore=["customer_id"]).train.ids is None


def test_unlike_units_are_put_on_the_scale_of_the_rows_that_train():
    table = pd.DataFrame(FEATURES * [1, 1, 1, 500, 1, 1] + 40, columns=WORDS)
    drafted = draft(Sources(table.assign(label=TABLE["label"])), BuildOptions(name="t"))
    plan = drafted.plan
    expected = StandardScaler().fit(table.iloc[plan.train.positions]).transform(table)
    shape, held = TableShape(**plan.provenance["table"]), plan.sets[0]
    np.testing.assert_allclose(held.outputs.features, expected[held.positions], atol=1e-4)
    np.testing.assert_allclose(scored(shape, table).outputs.features, expected, atol=1e-4)
    assert "one scale" in drafted.facts["Scale"]


UNEVEN = np.tile(FEATURES, 4) * np.geomspace(0.01, 100, 24)


@pytest.mark.parametrize(
    ("train", "scale"),
    [
        ({"features": UNEVEN}, None),
        (pd.DataFrame(UNEVEN).add_prefix("unit_").to_dict("series"), None),
        (dict(zip(WORDS, FEATURES.T, strict=True)), None),
        (dict(zip(WORDS, UNEVEN.T[::4], strict=True)), False),
    ],
)
def test_a_networks_features_and_like_units_are_left_alone(train, scale):
    rows = {**train, "label": TABLE["label"]}
    plan = draft(Sources(rows), BuildOptions(name="t", scale=scale)).plan
    np.testing.assert_allclose(
        plan.train.outputs.features, np.column_stack([*train.values()])[plan.train.positions], 1e-6
    )


@pytest.mark.parametrize("loud", [[2], [0, 4]])
def test_features_that_would_drown_an_arrays_others_are_put_on_one_scale(loud):
    features = np.tile(FEATURES, 3)
    features[:, loud] *= 1e4
    rows = {"features": features, "label": TABLE["label"]}
    plan = draft(Sources(rows), BuildOptions(name="t")).plan
    expected = StandardScaler().fit_transform(features[plan.train.positions])
    np.testing.assert_allclose(plan.train.outputs.features, expected, atol=1e-4)


def test_a_lone_column_called_feature_something_displaces_none():
    table = TABLE.assign(feature_count=np.arange(60) % 4, feature_kind="leaf")
    shape = set_up(table).record
    assert shape.features == (*NAMES, "feature_count") and len(scored(shape, table)) == 60


def test_logits_that_are_probabilities_are_read_as_such():
    chances = softmax(FEATURES[:, :3], axis=1)
    table = TABLE.assign(**{f"logit_{name}": chances[:, at] for at, name in enumerate(CLASSES)})
    logits = scored(set_up(table).record, table).outputs.logits
    np.testing.assert_allclose(softmax(logits, axis=1), chances, atol=1e-6)


def test_a_misspelt_column_to_ignore_is_refused_unless_another_table_has_it():
    options = BuildOptions(name="t", ignore=["e_mail"])
    with pytest.raises(ExplorerError, match="No table has a column e_mail"):
        draft(Sources(TABLE.assign(email="a"), TABLE), options)
    inside = draft(Sources(TABLE, TABLE.assign(e_mail="a")), options).plan.sets[0]
    assert "e_mail" not in inside.metadata
