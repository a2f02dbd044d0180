"""Whether an explanation points at a part that was planted, and whether that part matters.

docs/results.md has the figures. Run it as `python -m benchmarks.planted_parts [NAME ...]`, with
shipped studies of pictures, `sentences` or `tables`.

A patch is the middle of an OOD picture, and covers a seventh. A word is one that only CLINC150's
out-of-scope sentences have, for all-MiniLM-L6-v2 on 50 intents. Tumours are scikit-learn's. A
flagged row that is called strange as a whole counts as a failure. To remove a part is to blur a
seventh of the picture, drop the word, or give the cell its expected value. Where a word is not
found, the sentence often has a rare word of its own.
"""

import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image, ImageFilter
from sklearn.datasets import load_breast_cancer

import ood_core
from benchmarks.broken_cells import FEW_VALUES, broken
from benchmarks.results import markdown
from ood_core.base.arrays import Array, Floats, Integers, Mask
from ood_core.inputs.pictures.parts import GRID
from ood_core.inputs.tables.parts import RowCells, as_table
from ood_core.inputs.text.parts import Words
from ood_core.judging.verdicts import Verdict
from ood_core.rows.public_sets import load_sentence_set
from ood_core.rows.sets import IN_SET
from ood_core.scoring.explaining import Reason
from ood_ui.uploads.example import MISTAKES, parcels

ROWS, MISSES = 200, 100
PASTED, BLURRED = 1 / 7, 1 / 5  # of a picture
TEXT_MODEL, INTENTS, EACH = "sentence-transformers/all-MiniLM-L6-v2", 50, 40
QUIET: dict[str, Any] = {"layouts": False, "progress": lambda *_: None}
QUIET["on_summary"] = lambda *_: None
HEADINGS = (
    *("planted", "rows", "the heaviest part", "drawn so, of the flagged", "at random"),
    *("median p of the flagged", "without the chosen part", "without a random one"),
)
random = np.random.default_rng(0)


class Case(NamedTuple):
    name: str
    scorer: ood_core.Scorer
    rows: Any
    planted: Sequence[Mask]  # over each row's parts
    without: Callable[[list[Reason], list[Floats]], Any]  # the rows, less their heaviest part


def _p(scorer: ood_core.Scorer, rows: Any) -> Floats:
    return scorer.read(rows).ranked.verdicts(scorer.study.manifest.judge).p


def line(case: Case) -> list[str]:
    """Every row is traced as if flagged. A flagged one that is called whole is a failure."""
    scorer, judge = case.scorer, case.scorer.study.manifest.judge
    new = scorer.read(case.rows, columns=scorer.extractor.spelt_columns)
    verdicts = new.ranked.verdicts(judge)
    codes = np.where(flagged := verdicts.flagged, verdicts.codes, Verdict.BOTH)
    reasons = list(scorer.reasons(new, judge, np.arange(len(new)), codes))
    drawn = [next((it for it in each.layers.values() if it.any()), None) for each in reasons]
    pairs = zip(drawn, case.planted, strict=True)
    hits = np.array([layer is not None and own[layer.argmax()] for layer, own in pairs])
    weights = (next(iter(each.weights.values())) for each in reasons)
    heaviest = [own[it.argmax()] for it, own in zip(weights, case.planted, strict=True)]
    kept = [reasons[at] for at in np.flatnonzero(flagged)]
    chosen = [next(iter(each.weights.values())) for each in kept]
    moved = (_p(scorer, case.without(kept, it)) for it in (chosen, [*map(_elsewhere, chosen)]))
    return [
        *(case.name, f"{len(new):,}", f"{np.mean(heaviest):.0%}"),
        f"{hits[flagged].mean():.0%} of {flagged.sum()}",
        f"{np.mean([own.mean() for own in case.planted]):.0%}",
        *(f"{np.median(p):.1%}" for p in (verdicts.p[flagged], *moved)),
    ]


def _elsewhere(weights: Floats) -> Floats:
    """The same shape, at a random place."""
    return np.roll(weights, random.integers(len(weights)))


def _blurred(share: float, reasons: list[Reason], weights: list[Floats]) -> list[Image.Image]:
    """Not the filling by which the parts were chosen, so that the check is of another kind."""
    made = []
    for reason, own in zip(reasons, weights, strict=True):
        picture = Image.fromarray(np.squeeze(vars(reason.cut)["pixels"]))
        mask = Image.fromarray((own >= np.quantile(own, 1 - share)).reshape(GRID, GRID))
        blur = picture.filter(ImageFilter.GaussianBlur(picture.width / 10))
        made.append(Image.composite(blur, picture, mask.resize(picture.size)))
    return made


def _sample(rows: Mask, count: int) -> Integers:
    return random.permutation(np.flatnonzero(rows))[:count]


def pasted(scorer: ood_core.Scorer) -> Case:
    """The middle of an OOD test picture, at a random place on an iD test picture."""
    study, pictures, planted = scorer.study, list[Array](), []
    assert isinstance(study, ood_core.Study)
    sets = study.test_rows(IN_SET), study.test_rows(*study.ood_sets)
    for own, other in zip(*(scorer.inputs_again(_sample(it, ROWS)) for it in sets), strict=True):
        pixels, side = np.array(own), own.width
        height = round(side * PASTED**0.5)
        size = np.array([height, round(side**2 * PASTED / height)])
        to, middle = random.integers(side - size + 1), (side - size) // 2
        box, source = (tuple(map(slice, start, start + size)) for start in (to, middle))
        pixels[box] = np.array(other.convert(own.mode).resize(own.size))[source]
        (mask := np.zeros((side, side), bool))[box] = True
        middles = ((np.arange(GRID) + 0.5) * side / GRID).astype(int)
        pictures.append(pixels)
        planted.append(mask[np.ix_(middles, middles)].ravel())
    name = f"a patch, on `{study.name}`"
    return Case(name, scorer, pictures, planted, lambda *given: _blurred(PASTED, *given))


def misses_caught(scorer: ood_core.Scorer) -> str:
    study, judge = scorer.study, scorer.study.manifest.judge
    assert isinstance(study, ood_core.Study)
    rows = _sample(study.test_rows(*study.ood_sets) & ~study.verdicts().flagged, MISSES)
    new, places = scorer.read(scorer.inputs_again(rows)), np.arange(len(rows))
    reasons = list(scorer.reasons(new, judge, places, 0 * places))
    chosen = [-np.sum([*each.weights.values()], axis=0) for each in reasons]
    ours, chance = (
        np.mean(_p(scorer, _blurred(BLURRED, reasons, it)) <= judge.alpha)
        for it in (chosen, [*map(_elsewhere, chosen)])
    )
    return f"`{study.name}`: {ours:.0%} of {len(rows)} misses caught, and {chance:.0%} at random"


def foreign_words(folder: str) -> Case:
    """A word that only CLINC150's out-of-scope sentences have, put into a test sentence."""
    clinc = load_sentence_set("clinc150")
    table = pd.DataFrame({"text": clinc.sentences, "label": clinc.labels, "split": clinc.splits})
    is_out = table["split"].str.contains("oos")
    known, out = (
        {*re.findall("[a-z]{4,}", " ".join(table["text"][it]))} for it in (~is_out, is_out)
    )
    table = table[
        table["label"].isin(random.choice(table["label"][~is_out].unique(), INTENTS, False))
    ]
    train, test, new = (
        table[table["split"] == it].drop(columns="split") for it in ("train", "val", "test")
    )
    train = train.groupby("label").head(EACH)
    study = ood_core.build(
        train=train, test=test, text="text", model=TEXT_MODEL, out=folder, **QUIET
    )
    sentences, planted = [], []
    for words in map(str.split, new["text"].sample(ROWS, random_state=0)):
        words.insert(at := random.integers(len(words) + 1), random.choice(sorted(out - known)))
        sentences.append(" ".join(words))
        planted.append(np.arange(len(words)) == at)

    def without(reasons: list[Reason], weights: list[Floats]) -> list[str]:
        pairs = zip((each.cut for each in reasons), weights, strict=True)
        return [cut.sentences[1 + own.argmax()] for cut, own in pairs if isinstance(cut, Words)]

    return Case("a word, on CLINC150", ood_core.Scorer(study), sentences, planted, without)


def broken_cells(folder: str, name: str, table: pd.DataFrame) -> Iterator[Case]:
    """Half of the rows train, and a quarter calibrate."""
    table, quarter = table.sample(frac=1, random_state=0), len(table) // 4
    train, test, new = table[: 2 * quarter], table[2 * quarter : -quarter], table[-quarter:][:ROWS]
    scorer = ood_core.Scorer(ood_core.build(train=train, test=test, out=folder, **QUIET))
    names = scorer.explain(new[:1]).parts["column"].tolist()
    words = [*scorer.extractor.spelt_columns]
    numbers = [it for it in names if it not in words and train[it].nunique() > FEW_VALUES]
    full = [it for it in names if train[it].notna().all()]
    for mistake, columns in zip(MISTAKES, (words, full, numbers), strict=False):
        if not columns:
            continue
        rows = broken(new, columns, mistake)[names]
        clean = new.loc[rows.index, names]
        planted = ((rows != clean) & clean.notna()).to_numpy()
        yield Case(f"{mistake}, in {name}", scorer, rows, [*planted], _with_expected)


def _with_expected(reasons: list[Reason], weights: list[Floats]) -> pd.DataFrame:
    cuts = [each.cut for each in reasons if isinstance(each.cut, RowCells)]
    firsts = np.cumsum([0, *(cut.variants for cut in cuts)])
    tried = ([*cut.tried].index(own.argmax()) for cut, own in zip(cuts, weights, strict=True))
    return as_table(cuts, cuts[0].shape).iloc[firsts[:-1] + 1 + [*tried]]


def main() -> None:
    lines, notes = [], []
    for name in sys.argv[1:] or ("fashion", "mnist", "cifar10", "sentences", "tables"):
        random.bit_generator.state = np.random.default_rng(0).bit_generator.state
        with tempfile.TemporaryDirectory() as folder:
            if name == "sentences":
                lines.append(line(foreign_words(folder)))
            elif name == "tables":
                tumours = load_breast_cancer(as_frame=True).frame.rename(
                    columns={"target": "label"}
                )
                for title, table in {"parcels": parcels(6000, 0), "tumours": tumours}.items():
                    lines += map(line, broken_cells(f"{folder}/{title}", title, table))
            else:
                lines.append(line(pasted(scorer := ood_core.Scorer(name))))
                notes.append(misses_caught(scorer))
    print(markdown(HEADINGS, lines), *notes, sep="\n")


if __name__ == "__main__":
    main()
