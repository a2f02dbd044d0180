"""A study as its user meets it, and how one is found by its name or folder."""

import logging
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from ood_core.base.arrays import Scores
from ood_core.base.errors import ExplorerError
from ood_core.base.folders import SHIPPED_STUDIES, own_folder, rebuilt_studies
from ood_core.judging.judge import SELF_CHOOSING
from ood_core.rows.sets import SetKind
from ood_core.study import showing, storage, writing
from ood_core.study.overwriting import destination
from ood_core.study.own_scores import given_info, own_key, own_values, write_with_score
from ood_core.study.stored import StoredStudy

log = logging.getLogger(__name__)
PACK_SUFFIX = ".ood"


class Study(StoredStudy):
    """One classifier, examined against some OOD sets. `build` and `open_study` give one.

    Only `add_score` changes it, so threads can share it. Arrays follow the rows of `export`.

    Attributes:
        name: That of its folder when it was built.
        classes: Their names, in the logits' order. A study with none has one empty name.
        ood_sets: Their names.
        detectors: The keys of all that it has, indicators first.
        caveats: Sentences that belong beside its rates, such as that it is uncalibrated.
        metadata: A DataFrame of your other columns.

    Example:
        >>> study.name, study.classes, study.ood_sets, "knn" in study.detectors
        ('mine', ('0', '1'), ['far'], True)
    """

    def __dir__(self) -> list[str]:
        """Completion offers only what is documented."""
        own = [name for name in vars(Study) if not name.startswith("_")]
        return [*own, "caveats", "classes", "metadata", "name"]

    def __repr__(self) -> str:
        return f"<Study {self.name!r}: {len(self):,} rows, {len(self.detectors)} detectors>"

    @property
    def detectors(self) -> list[str]:
        return self.ranked.detectors

    @property
    def ood_sets(self) -> list[str]:
        return [info.name for info in self.manifest.sets if info.kind is SetKind.OOD]

    def show(
        self,
        port: int | None = None,
        height: int = 900,
        *,
        model: Any = None,
        transform: Any = None,
    ) -> showing.App:
        """Open the app on this study: inline in Jupyter, or else in the browser.

        It returns at once, with the app's `url` and `stop()`.

        Args:
            port: By default, a free one.
            height: That of Jupyter's cell, in pixels.
            model: The live model that it was built with, for *Try a picture* and the parts behind a
                verdict. A study that `build` has just returned knows it already.
            transform: Likewise.

        Example:
            >>> study.show().stop()  # doctest: +SKIP
        """
        given = {"model": model, "transform": transform}
        live = self.live | {key: each for key, each in given.items() if each is not None}
        return showing.show(self.folder.resolve(), port, height, live)

    def scores(self, detector: str, fitted_on: str = "all", ood_set: str | None = None) -> Scores:
        """One detector's score for every row. High means OOD.

        Args:
            detector: Its key.
            fitted_on: As for `Judge`.
            ood_set: As for `Judge`.

        Example:
            >>> print(ood_core.export(study).set[study.scores("mahalanobis").argmax()])
            far
        """
        return self.ranked.scores(detector, fitted_on, ood_set)

    def p_values(self, detector: str, fitted_on: str = "all", ood_set: str | None = None) -> Scores:
        """One detector's p-value for every row. It heeds the `per` of the study's judge.

        Args:
            detector: Its key.
            fitted_on: As for `Judge`.
            ood_set: As for `Judge`.

        Example:
            >>> print(study.p_values("mahalanobis")[ood_core.export(study).is_ood].max() < 0.05)
            True
        """
        judge = self.manifest.judge
        if detector == "together":
            return self.ranked.p_under(judge, detector)
        if not judge.per:
            return self.ranked.p_values(detector, fitted_on, ood_set)
        return self.ranked.p_under(replace(judge, fitted_on=fitted_on, ood_set=ood_set), detector)

    def add_score(
        self,
        name: str,
        values: Any,
        kind: str = "epistemic",
        *,
        out: str | PathLike[str] | None = None,
        overwrite: bool = False,
    ) -> "Study":
        """Add an indicator of your own as numbers, and return the study that has it.

        Args:
            name: Its key.
            values: One for each row of `export`. High means OOD.
            kind: `epistemic` or `aleatoric`.
            out: A folder for a copy, if the study is to stay as it is. A shipped one always does.
            overwrite: Whether to replace another study at `out`.

        Example:
            >>> blend = study.scores("knn") * study.scores("mahalanobis")
            >>> "blend" in study.add_score("blend", blend, out="blended").detectors
            True
        """
        key, info = own_key(name), given_info(name, kind)
        scores = own_values(values, len(self), f"The score {name}")
        now = self.reopened()  # it may have gained a score or a judge meanwhile
        if not now.rows["digest"].equals(self.rows["digest"]):
            raise storage.rebuilt_error(self.folder)
        if not now.manifest.indicators.get(key, info).is_given:
            raise ExplorerError(f"The study has an indicator called {key}: choose another name.")
        if Path(out or self.folder).expanduser().resolve().parent == SHIPPED_STUDIES:
            out = rebuilt_studies() / f"{self.folder.name}-with-{key}"
            log.warning("%s is a shipped study, so the score is in a copy: %s", self.name, out)
        folder = destination(now, out, overwrite, indicators=now.manifest.indicators | {key: info})
        write_with_score(now, folder, key, info, scores)
        added = self._refresh() if folder == self.folder else self.reopened(folder)
        added._keep_judge_usable(key)
        return added

    def _refresh(self) -> "Study":
        """As `reopened`, but in this very object."""
        folder, trusted, live = self.folder, self.trusted, self.live
        vars(self).clear()
        Study.__init__(self, folder, trusted)
        self.live = live
        return self

    def _keep_judge_usable(self, key: str) -> None:
        """A saved `best` may stand for a detector that has just taken in the given score."""
        judge = self.manifest.judge
        if key not in self.ranked.consulted(judge):
            return
        needs = f"The study's judge, {self.ranked.judge_key(judge)}, would need {key} for new rows"
        if judge.detector not in SELF_CHOOSING:
            log.warning("%s: give it with them, or judge them with best.", needs)
            return
        fresh = self.choice(judge.detector).contender.judge
        writing.write_judge(self.folder, self.manifest.build, judge, fresh)
        log.warning("%s, so it is now %s.", needs, self.ranked.judge_name(fresh))
        self._refresh()


def named_studies() -> dict[str, Path]:
    """The shipped studies, and those that `rebuild` has made under other names."""
    return {
        path.parent.name: path.parent
        for root in (rebuilt_studies(), SHIPPED_STUDIES)
        for path in sorted(root.glob(f"*/{storage.MANIFEST}"))
    }


def find_study(study: str | PathLike[str]) -> Path:
    """The folder of a study. One that really is at that path wins over a shipped name."""
    if not isinstance(study, str | PathLike):
        raise ExplorerError(f"A {type(study).__name__} is no study: give one, its folder or name.")
    folder = Path(study).expanduser()
    if (folder / storage.MANIFEST).exists():
        return folder
    if folder.name == storage.MANIFEST and folder.exists():
        return folder.parent
    if folder.suffix == PACK_SUFFIX and folder.is_file():
        raise ExplorerError(f"{folder} is a pack, which is for score and monitor: give its study.")
    named = named_studies()
    if str(study) in named:
        return named[str(study)]
    if ((made := own_folder() / "studies" / folder.name) / storage.MANIFEST).exists():
        raise ExplorerError(f"There is no study at {folder}: give {made}, which the app has made.")
    raise ExplorerError(
        f"There is no study at {folder}: give a folder that holds {storage.MANIFEST}, "
        f"or one of {', '.join(named)}."
    )


def find_studies(name: str) -> list[Path]:
    """The folder of one study, or those of all the studies directly inside a folder."""
    inside = sorted(path.parent for path in Path(name).glob(f"*/{storage.MANIFEST}"))
    return inside or [find_study(name)]


def open_study(study: Study | str | PathLike[str]) -> Study:
    """Open a study. One that is open already is returned as it is.

    Args:
        study: A study, its folder, or a shipped study's name.

    Example:
        >>> ood_core.open_study("moons").ood_sets
        ['A', 'B', 'C']
    """
    if isinstance(study, Study):
        return study
    return Study(find_study(study).resolve())
