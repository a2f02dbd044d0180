"""From a user's rows to the plan of a study, with a summary of what was understood."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed
from ood_core.base.progress import Progress, silent
from ood_core.detectors.indicators import PAPER_FOUR, Indicator, Uncertainty, conformance
from ood_core.inputs.heads import fit_head, head_rows, recovered_head
from ood_core.inputs.kind import Extractor, Setup
from ood_core.inputs.models.trusted_code import trust_built
from ood_core.inputs.options import BuildOptions
from ood_core.inputs.registry import kind_for
from ood_core.inputs.sources import Sources
from ood_core.inputs.tables.metadata_file import MetadataFile
from ood_core.rows.labels import NO_CLASSES
from ood_core.rows.near_copies import FORMED, copy_distance, grouped
from ood_core.rows.outputs import Need
from ood_core.rows.roles import Role
from ood_core.rows.sets import RowSet, SetKind, assign_roles
from ood_core.scoring.new_columns import named_scores
from ood_core.scoring.plugins import Plugin, installed_plugins, named_plugins
from ood_core.study.layout_jobs import start_layouts
from ood_core.study.manifest import FITTED_HEAD
from ood_core.study.study import Study
from ood_core.workflows.build import checks
from ood_core.workflows.build.building import Plan, build_study
from ood_core.workflows.build.reading import taken_in
from ood_core.workflows.build.splitting import Split, check_enough, split_rows

FEWEST_OBJECTS = 100  # fewer clumps, with no classes to explain them, are kinds of thing
_ONLY_EU = "AU is doubt between classes, so there is none here, and only EU can flag a row."
NO_AU = f"The training rows have no classes. {_ONLY_EU}"
NO_AU_AMONG_LABELS = f"A row may have several labels, so no classes compete. {_ONLY_EU}"
ONE_AU = (
    "A row may have several labels, so no classes compete. The one AU indicator is joint energy, "
    "which asks whether any label fits."
)


@dataclass(frozen=True)
class Draft:
    """A study that is ready to be built. Its texts hold users' words: show them as text."""

    plan: Plan
    facts: Mapping[str, str]  # such as "Classes": "2: cat, dog"
    warnings: Sequence[str]
    scratch: Path | None = None  # the network's outputs so far, from which a second try resumes

    def build(self, folder: Path, progress: Progress = silent, layouts: bool = True) -> Study:
        """Write the study, with a PCA map. t-SNE and UMAP follow, from a process of their own."""
        study = build_study(self.plan, folder, progress)
        trust_built(study)
        if self.scratch:
            shutil.rmtree(self.scratch, ignore_errors=True)
        if layouts:
            start_layouts(study)
        return study

    def __str__(self) -> str:
        width = max(map(len, self.facts)) + 2
        return "\n".join(f"{name + ':':<{width}}{fact}" for name, fact in self.facts.items())


@dataclass(frozen=True)
class _Classified:
    """Every set with its logits, once the iD rows are split out."""

    setup: Setup
    split: Split
    train: RowSet
    sets: Sequence[RowSet]  # the iD set comes first
    classifier: str  # in words
    copy_distance: float | None = None  # if groups were formed, from rows this near


def draft(sources: Sources, options: BuildOptions, progress: Progress = silent) -> Draft:
    """Read and check the sources, and fit a head if they give no logits. No study is written."""
    plugins = {} if options.uploaded else installed_plugins() | named_plugins(options.plugin)
    about = MetadataFile.read(options.metadata, options.choices) if options.metadata else None
    setup = kind_for(sources, options).set_up(sources, options, progress)
    read, warnings = _read(setup, sources, about, progress)
    has_test = sources.test is not None
    given = named_scores(options.score, read[has_test:])
    if twice := [*given.keys() & plugins.keys()]:
        raise ExplorerError(f"{twice[0]} is both a plugin and a column of scores: rename one.")
    warnings += checks.checked_labels(read[0], setup.naming[0])

    rows = _classified(setup, read, has_test, options, progress)
    inside = rows.sets[0]
    if inside.groups is None and (distance := copy_distance(rows.train.outputs, inside)):
        read = _in_groups(read, has_test, rows.setup.extractor, distance)
        if setup.has_classes or _units(read[: 1 + has_test]) >= FEWEST_OBJECTS:
            rows = _classified(setup, read, has_test, options, progress)
            rows = replace(rows, copy_distance=distance)

    plan = _plan(rows, options, has_logits=bool(read[0].outputs.logits.shape[1]))
    plan = replace(plan, indicators=[*_wanted(plan, options), *plugins.values()], given=given)
    checks.check_plan(plan, bool(options.classes))
    warnings += [*rows.setup.warnings, *rows.split.warnings, *checks.plan_warnings(plan)]
    return Draft(plan, _understood(plan, rows, about, plugins), warnings, rows.setup.scratch)


def _read(
    setup: Setup, sources: Sources, about: MetadataFile | None, progress: Progress
) -> tuple[list[RowSet], list[str]]:
    """Every source, the training one first, and what to warn of."""
    others = [setup.extractor.read(*each, progress) for each in sources.scored()]
    pa.default_memory_pool().release_unused()  # Arrow holds on to what the tables took
    return taken_in([setup.train, *others], setup.classes, about)


def _classified(
    setup: Setup, read: Sequence[RowSet], has_test: bool, options: BuildOptions, progress: Progress
) -> _Classified:
    split = split_rows(read[0], read[1] if has_test else None, *setup.naming)
    check_enough(split.inside)
    setup = setup.extractor.settled(setup, split.train, options)
    extractor = setup.extractor
    train, *sets = map(extractor.on_scale, (split.train, split.inside, *read[1 + has_test :]))
    train = replace(train, outputs=replace(train.outputs, is_table=extractor.is_table))
    classifier, head = "your own", None
    if not setup.has_classes:
        several = len(setup.classes) > 1
        train = replace(train, outputs=replace(train.outputs, several_labels=several))
        classifier = "your own" * (Need.LABEL_LOGITS in train.outputs.offers)
    elif not train.outputs.logits.shape[1]:
        progress("Fitting a linear head", 0)
        chosen = head_rows(train.outputs.labels, train.digests)
        head = fit_head(train.outputs.features[chosen], train.outputs.labels[chosen])
        extractor = extractor.ending_in(head)
        classifier = f"a linear head, fitted here on {len(chosen):,} training rows"
    elif not train.outputs.head and (own := recovered_head(train)):
        train = replace(train, outputs=replace(train.outputs, head=own))
        classifier += ", with its last layer recovered from the training rows' logits"
    train, *sets = (extractor.completed(rows, head, progress) for rows in (train, *sets))
    return _Classified(setup, split, train, sets, classifier)


def _in_groups(
    read: Sequence[RowSet], has_test: bool, extractor: Extractor, distance: float
) -> list[RowSet]:
    """An object may span the training and test rows, but no two other sets."""
    parts = [read[: 1 + has_test], *([rows] for rows in read[1 + has_test :])]
    return [
        rows
        for part in parts
        for rows in grouped(part, [extractor.on_scale(s).outputs.features for s in part], distance)
    ]


def _units(sets: Sequence[RowSet]) -> int:
    return len(np.unique(np.concatenate([rows.units for rows in sets])))


def _plan(rows: _Classified, options: BuildOptions, has_logits: bool) -> Plan:
    (classes, labels), has_classes = rows.setup.naming, rows.setup.has_classes
    notes = [] if has_logits else [FITTED_HEAD]
    if not has_classes:
        notes = [NO_AU if len(labels) < 2 else ONE_AU if has_logits else NO_AU_AMONG_LABELS]
    elif len(rows.train) > (most := conformance.sample_size(rows.train.outputs)):
        notes.append(
            f"The conformance statistics come from a sample of {most:,} of the "
            f"{len(rows.train):,} training rows."
        )
    return Plan(
        name=options.name,
        title=options.name,
        classes=classes,
        labels=labels,
        train=rows.train,
        sets=rows.sets,
        fgsm=options.fgsm and has_classes,
        calibrated=rows.split.unseen,
        copy_distance=rows.copy_distance,
        notes=notes,
        provenance={rows.setup.extractor.key: rows.setup.record.model_dump(mode="json")},
    )


def _wanted(plan: Plan, options: BuildOptions) -> list[Indicator]:
    wanted = [each for each in plan.indicators if options.wants(each.facts.key)]
    if plan.classes == NO_CLASSES and set(options.indicators) == set(PAPER_FOUR):
        wanted = [each for each in wanted if each.kind is Uncertainty.EPISTEMIC]
    for each in wanted if options.indicators else ():
        if lacking := sorted(each.facts.needs - plan.train.outputs.offers):
            raise ExplorerError(
                f"{each.facts.key} needs {listed(lacking)}, which this study lacks: "
                "leave it out of ⟦indicators⟧."
            )
    return wanted


def _size(rows: RowSet) -> str:
    groups = "" if rows.groups is None else f", in {len(np.unique(rows.units)):,} groups,"
    return f"{len(rows):,}{groups}"


def _roles(inside: RowSet) -> str:
    counts = np.bincount(assign_roles([inside])[0], minlength=len(Role))
    return (
        f"{counts[Role.WEIGHTS] + counts[Role.CHOICES]:,} to tune, {counts[Role.CALIBRATION]:,} to "
        f"set the thresholds, {counts[Role.TEST]:,} to test them"
    )


def _classes(plan: Plan) -> dict[str, str]:
    if plan.classes != NO_CLASSES:
        return {"Classes": f"{len(plan.classes):,}: {listed(plan.classes, 10)}"}
    if len(labels := plan.labels) > 1:
        several = f"{len(labels):,}: {listed(labels, 10)}, of which a row may have several"
        return {"Labels": f"{several} (if each set of them is a class, list those with ⟦classes⟧)"}
    if labels:
        return {"Classes": f"only {listed(labels)}, so there is EU but no AU"}
    fix = "name their column with ⟦label⟧"
    if plan.train.pictures is not None:
        fix = "give each a subfolder" if any(plan.train.pictures) else "give (inputs, labels)"
    return {"Classes": f"none, so there is EU but no AU (if there are some, {fix})"}


def _understood(
    plan: Plan, rows: _Classified, about: MetadataFile | None, plugins: Mapping[str, Plugin]
) -> dict[str, str]:
    """A line that has nothing to say is left out."""
    inside, *others = plan.sets
    origin = "held out of" if rows.split.held_out else "from"
    oods = [f"{r.info.name} ({len(r):,} rows)" for r in others if r.info.kind is SetKind.OOD]
    unlabelled = (r for r in others if r.info.kind is SetKind.UNLABELLED)
    own = [f"{key} ({p.facts.uncertainty.short}, from {p.reference})" for key, p in plugins.items()]
    own += [f"{key} ({info.uncertainty.short}, given)" for key, info in plan.given.items()]
    measured = checks.accuracy(plan)
    facts = {
        "Training rows": f"{_size(plan.train)} from {plan.train.info.source}",
        "iD rows": f"{_size(inside)} {origin} {inside.info.source} ({_roles(inside)})",
        "Groups": FORMED if plan.copy_distance else "",
        "OOD sets": ", ".join(oods) or "none, so there will be thresholds but no metrics",
        "Unlabelled rows": "".join(f"{len(r):,} from {r.info.source}" for r in unlabelled),
        **_classes(plan),
        **rows.setup.facts,
        **({"Metadata": listed([*about.table], 40)} if about else {}),
        "Own indicators": ", ".join(own),
        "Classifier": rows.classifier,
        "Accuracy": measured and f"{measured[0].percent}: {measured[0].fraction} {measured[2]}",
    }
    return {title: fact for title, fact in facts.items() if fact}
