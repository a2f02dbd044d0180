"""The table reader: every way of saving the same rows gives the same rows."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ood_core import ExplorerError
from ood_core.base.progress import silent
from ood_core.inputs.options import BuildOptions, Limits
from ood_core.inputs.sources import Sources, in_set
from ood_core.inputs.tables.formats import named_source
from ood_core.inputs.tables.kind import TableExtractor
from tests.own_examples import blobs

TABLE = blobs(12, 0)
FEATURES = TABLE.filter(like="f").to_numpy()
LISTED = pd.DataFrame({"label": TABLE["label"], "embedding": list(FEATURES)})
CSV = TABLE.to_csv(index=False)


def read(path, **options):
    setup = TableExtractor.set_up(Sources(path), BuildOptions(name="t", **options), silent)
    return setup.train, setup.extractor


def assert_same_rows(path):
    rows, _ = read(path)
    np.testing.assert_array_equal(rows.outputs.features, FEATURES.astype(np.float32))
    assert rows.labels.tolist() == TABLE["label"].tolist()


def spark_parts(folder):
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    (folder / ".part.0.parquet.crc").write_text("crc")
    for number in range(12):
        TABLE[number : number + 1].to_parquet(folder / f"part.{number}.parquet", index=True)


def workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Export": ["May"]}).to_excel(book, sheet_name="Cover", index=False)
        TABLE.to_excel(book, startrow=2)


def projector(path, about, header):
    np.savetxt(path, FEATURES, delimiter="\t")
    beside = path.with_name(path.name.replace("vectors", "metadata"))
    about.to_csv(beside, sep="\t", index=False, header=header)


WRITERS = {
    "plain.csv": lambda path: path.write_text(CSV),
    "index.csv": TABLE.to_csv,
    "index_twice.csv": TABLE.reset_index(names="Unnamed: 0").to_csv,
    "named_index.csv": TABLE.rename_axis("row").to_csv,
    "tabs.tsv": lambda path: TABLE.to_csv(path, sep="\t"),
    "excel.csv": lambda path: TABLE.to_csv(
        path, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n", index=False
    ),
    "title.csv": lambda path: path.write_text(f"Export, May\n\n{CSV}\n,,,,,,\n"),
    "spaces.csv": lambda path: path.write_text(CSV.replace(",", ", ").replace("label", "Label")),
    "titled_lists.tsv": lambda path: path.write_text(
        "May\t\n" + LISTED.to_csv(sep="\t", index=False)
    ),
    "notes.csv": TABLE.assign(note="a, b\nc").to_csv,
    "printed_arrays.csv": LISTED.to_csv,
    "plain.parquet": TABLE.to_parquet,
    "index.parquet": TABLE.set_axis(np.arange(12) ** 2).to_parquet,
    "categories.parquet": TABLE.astype({"label": "category"}).to_parquet,
    "list.parquet": LISTED.assign(weight=2.5).to_parquet,
    "prefixed.parquet": TABLE.rename(columns=lambda name: name.replace("f", "feature_"))
    .iloc[:, ::-1]
    .assign(age=3)
    .to_parquet,
    "text.parquet": TABLE.astype(str).assign(day="2024-05-01", postcode="01234").to_parquet,
    "book.xlsx": workbook,
    "lines.jsonl": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "lists.jsonl.gz": lambda path: LISTED.to_json(path, orient="records", lines=True),
    "packed.csv.gz": TABLE.to_csv,
    "reset_index.csv": TABLE.set_axis(np.arange(12) * 7 % 12).reset_index().to_csv,
    "emb.parquet": LISTED.rename(columns={"embedding": "emb"}).assign(year=3, lat=2.5).to_parquet,
    "emb.csv": LISTED.rename(columns={"embedding": "emb"}).assign(year=3).to_csv,
    "a_vectors.tsv": lambda path: projector(path, TABLE[["label"]].assign(year=3), True),
    "b_vectors.tsv": lambda path: projector(path, TABLE[["label"]], False),
    "parts": spark_parts,
    "arrays.npz": lambda path: np.savez(path, features=FEATURES, labels=TABLE["label"].tolist()),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_form_gives_the_same_rows(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_same_rows(tmp_path / name)


def test_labels_come_from_partition_folders(tmp_path):
    pq.write_to_dataset(pa.Table.from_pandas(TABLE), tmp_path, partition_cols=["label"])
    rows, _ = read(tmp_path)
    expected = TABLE.sort_values("label", kind="stable")
    assert rows.labels.tolist() == expected["label"].tolist()
    np.testing.assert_allclose(rows.outputs.features[:, 0], expected["f0"], rtol=1e-6)


def test_columns_are_matched_by_name(tmp_path):
    table = blobs(12, 0, logits=True)
    table.to_csv(tmp_path / "train.csv")
    table.iloc[:, ::-1].to_parquet(tmp_path / "test.parquet")
    train, reader = read(tmp_path / "train.csv")
    test = reader.read(tmp_path / "test.parquet", train.info, silent)
    np.testing.assert_array_equal(test.digests, train.digests)
    np.testing.assert_allclose(test.outputs.logits, table.filter(like="logit_"), rtol=1e-6)


def test_a_group_is_never_a_feature_and_only_id_rows_need_one(tmp_path):
    TABLE.assign(Patient=np.arange(12) // 3).to_csv(train := tmp_path / "train.csv")
    TABLE.to_csv(new := tmp_path / "new.csv")
    rows, reader = read(train, group="patient")
    assert rows.take(np.array([11, 0])).groups.tolist() == ["3", "0"] and reader.shape.width == 6
    with pytest.raises(ExplorerError, match="no column patient"):
        reader.read(new, in_set(new), silent)
    assert TableExtractor(reader.shape).read(new, in_set(new), silent).groups is None


def test_ids_and_labels_keep_their_spelling(tmp_path):
    (tmp_path / "t.csv").write_text("id,label,a\n007,None,1\n1e3,3.0,2\n,3,4\nx,,8\ny,10,5\n")
    rows, reader = read(tmp_path / "t.csv")
    assert rows.ids.tolist() == ["007", "1e3", "", "x", "y"]
    assert rows.labels.tolist() == ["None", "3", "3", "", "10"]
    assert reader.shape.features == ("a",)


def test_a_class_has_one_spelling_in_labels_and_logits(tmp_path):
    text = "label,a,Logit Bé,Logit Cat\nbe\u0301,1,2,3\nbé,2,4,5\ncat,7,6,7\n"
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    rows, reader = read(tmp_path / "t.csv")
    assert reader.shape.classes == ("bé", "cat") and reader.shape.features == ("a",)
    assert rows.outputs.logits[:, 0].tolist() == [2, 4, 6]


def test_small_changes_in_large_values_survive(tmp_path):
    TABLE.assign(f0=TABLE["f0"] + 1e9).to_parquet(tmp_path / "t.parquet")
    rows, _ = read(tmp_path / "t.parquet")
    np.testing.assert_allclose(rows.outputs.features[:, 0] - 1e9, TABLE["f0"], atol=1e-6)


def test_an_upload_names_no_file_of_ours(tmp_path):
    TABLE.assign(image="pictures/a.png").to_csv(path := tmp_path / "t.csv")
    assert read(path)[0].pictures[0] == str(tmp_path / "pictures" / "a.png")
    rows, _ = read(path, uploaded=True)
    assert rows.pictures is None and not rows.warnings
    path.write_text("")
    with pytest.raises(ExplorerError, match=r"^t\.csv is empty"):
        read(path, uploaded=True)


def with_cell(value):
    table = TABLE.astype({"f2": object})
    table.loc[4, "f2"] = value
    return table.to_csv(index=False)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (
            TABLE.assign(feature_0=1.5, feature_1=[None] * 4 + [1.5] * 8).to_csv(),
            "4 of the 12 rows .* in feature_1.*`meta=`",
        ),
        (with_cell("-inf"), "row 5, column f2 is infinite"),
        (with_cell("1e20"), "row 5, column f2 holds 1e.20, past the limit"),
        (with_cell("#DIV/0!"), "row 5, column f2 holds '#DIV/0!'"),
        (CSV + ",".join(map(str, FEATURES.sum(axis=0).round(4))) + ",", "row 13 is the total"),
        (CSV + "1,2\n", "row 13 has 2 cells"),
        (
            TABLE.rename(columns={"label": "Target"}).to_csv(),
            "no column called label, but has Targ",
        ),
        (TABLE[["label"]].assign(note="x").to_csv(), "no features"),
        (TABLE.assign(logit_ant=1, logit_bee=2).to_csv(), "add logit_cat"),
        (TABLE.to_csv(header=False, index=False), "no header"),
        (TABLE[:0].to_csv(), "some rows"),
        ("", "is empty"),
        ('label,features\na,"[1,2]"\nb,"[1]"\na,"[3,4]"\n', "row 2, column features has 1 numbers"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_table_gets_one_sentence(tmp_path, text, complaint):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(ExplorerError, match=complaint) as raised:
        read(tmp_path / "bad.csv")
    assert "bad.csv" in str(raised.value) and "\n" not in str(raised.value)


@pytest.mark.parametrize("name", ["plain.parquet", "arrays.npz", "book.xlsx", "packed.csv.gz"])
def test_a_cut_off_file_is_called_damaged(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(ExplorerError, match="is damaged"):
        read(path)


def test_pickles_are_never_loaded(tmp_path):
    np.savez(tmp_path / "t.npz", features=FEATURES, labels=TABLE["label"].to_numpy(object))
    with pytest.raises(ExplorerError, match=r"pickled.*labels\.astype\(str\)"):
        read(tmp_path / "t.npz")


@pytest.mark.parametrize(
    "name", ["packed.csv.gz", "list.parquet", "arrays.npz", "book.xlsx", "lines.jsonl"]
)
@pytest.mark.parametrize("limit", [{"rows": 11}, {"features": 5}, {"classes": 2}, {"bytes": 99}])
def test_limits_are_stated(tmp_path, name, limit):
    WRITERS[name](tmp_path / name)
    [(what, most)] = limit.items()
    with pytest.raises(ExplorerError, match=f"{what}, and the limit is {most}"):
        read(tmp_path / name, limits=Limits(**limit))


def test_too_many_rows_for_so_many_classes_are_refused_by_that_name(tmp_path):
    TABLE.assign(label=np.arange(12) % 9)[["f0", "label"]].to_csv(path := tmp_path / "t.csv")
    with pytest.raises(ExplorerError, match="9 classes, and so many allow at most 11 rows"):
        read(path, limits=Limits(values=100))


def test_a_set_is_named_by_its_stem_unless_it_is_given_a_name(tmp_path):
    (odd := tmp_path / "noise=0.1.csv").touch()
    assert named_source(str(odd)) == ("noise=0.1", odd)
    assert named_source(f"night={odd}") == ("night", odd)
    WRITERS["a_vectors.tsv"](pair := tmp_path / "a_vectors.tsv")
    assert [named_source(str(each))[0] for each in (pair, "far.csv.gz")] == ["a", "far"]
