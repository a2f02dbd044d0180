"""A scene as panels of the canvas: input space, penultimate space, and a detector's tile."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from ood_core.base.arrays import Array, Floats, Integers
from ood_core.base.stats.softmax import softmax
from ood_core.detectors.indicators import INDICATORS
from ood_core.toy import Cluster, Gap, Scene, SceneResults, limits
from ood_core.toy.network import Network
from ood_core.toy.scene_results import Detector, Probe
from ood_core.toy.shapes import FRAME
from ood_ui import palette
from ood_ui.widgets.canvas import (
    Backdrop,
    Bounds,
    Handle,
    Label,
    Layer,
    Line,
    Panel,
    Pin,
    Region,
    Style,
    Tally,
    Threshold,
)

BOUNDS = Bounds(*FRAME[:4])
REACH = 2.5  # a cluster's handle, in spreads
SHADE = 110  # the backdrop's opacity, of 255, where the softmax is 1


def class_name(label: int) -> str:
    return f"Class {label + 1}"


def threshold(results: SceneResults, alpha: float) -> Threshold:
    return Threshold(alpha, results.toy_model.scale)


def moved(scene: Scene, name: str, x: float, y: float, radius: float) -> Scene:
    """The scene after the canvas's `on_handle`."""
    spread = min(max(radius / REACH, limits.SPREAD.low), limits.SPREAD.high)
    return scene.with_cluster(Cluster(name, round(x, 2), round(y, 2), round(spread, 2)))


def colour_of(detector: Detector) -> palette.Colour:
    kind = INDICATORS.get(detector) if isinstance(detector, str) else None
    return palette.OF_UNCERTAINTY[kind.facts.uncertainty] if kind else palette.ACCENT


def region(results: SceneResults, detector: Detector) -> Region:
    """Where the detector flags a point. It follows the canvas's false-alarm rate."""
    return Region(results.region(detector), BOUNDS, colour_of(detector))


def tallies(results: SceneResults, ranks: Integers, inside: str = "False alarms") -> list[Tally]:
    """How many test rows of each cluster are flagged, and of the iD ones, given their ranks."""
    caught = (Tally(it, ranks[results.rows_of(it)], palette.cluster(it)) for it in results.sets[1:])
    return [*caught, Tally(inside, ranks[results.set_numbers == 0], palette.FALSE_ALARM)]


@lru_cache(8)
def _softmax_maps(network: Network) -> tuple[Array, list[Floats]]:
    """An image of the predicted class and its confidence, and each boundary as a zero contour."""
    logits = network.activations(FRAME.points())[-1]
    classes = logits.shape[1]
    colours = np.array([list(bytes.fromhex(colour.light[1:])) for colour in palette.CLASSES])
    sureness = (classes * softmax(logits).max(axis=1) - 1) / (classes - 1)
    image = np.column_stack([colours[logits.argmax(axis=1)], SHADE * sureness]).astype(np.uint8)
    leads = [logits[:, at] - np.delete(logits, at, axis=1).max(axis=1) for at in range(classes - 1)]
    return FRAME.image(image), [FRAME.image(lead) for lead in leads]


def _layers(
    results: SceneResults, train: Floats, tested: Floats, size: float, legend: bool
) -> list[Layer]:
    """The training points and the clusters' test points, wherever a panel puts them."""
    toy_model, outside = results.toy_model, results.set_numbers > 0
    classes = [
        Style(f"{class_name(at)} (iD)", palette.CLASSES[at], palette.shape(at), size, level=0)
        for at in range(toy_model.training.classes)
    ]
    clusters = [
        Style(f"{name} (OOD)", palette.cluster(name), size=0.7 * size, opacity=0.6)
        for name in results.sets[1:]
    ]
    groups = results.set_numbers[outside] - 1
    return [
        Layer(train, classes, toy_model.labels, link="training", legend=legend),
        Layer(tested[outside], clusters, groups, link="clusters", legend=legend),
    ]


def handles(scene: Scene) -> list[Handle]:
    return [
        Handle(name, x, y, REACH * spread, palette.cluster(name))
        for name, x, y, spread in scene.clusters
    ]


def circle(gap: Gap) -> Line:
    turn = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    rim = (gap.x, gap.y) + gap.radius * np.column_stack([np.cos(turn), np.sin(turn)])
    return Line(rim.tolist(), dashed=True, closed=True)


def _probed(panel: Panel, place: Floats, neighbours: Floats) -> Panel:
    dots = [
        Style("Probe", palette.INK, "plus", 4, level=2),
        Style("Its neighbours", palette.ACCENT, "ring", 4),
    ]
    groups = np.minimum(np.arange(1 + len(neighbours)), 1)
    legend = panel.layers[0].legend
    return replace(
        panel,
        layers=[*panel.layers, Layer(np.vstack([place, neighbours]), dots, groups, legend=legend)],
        pins=[Pin(place[0], place[1], "Probe")],
    )


def shading(strength: Floats, colour: palette.Colour, most: int = 255) -> Backdrop:
    """`strength` is an image of `FRAME`, from 0 to 1, at which the opacity is `most`."""
    colours = np.broadcast_to(colour.rgb, (*strength.shape, 3))
    return Backdrop(np.dstack([colours, most * strength.clip(0, 1)]).astype(np.uint8), BOUNDS)


def input_panel(
    results: SceneResults, detector: Detector | None = None, probe: Probe | None = None
) -> Panel:
    """The points, the boundary and the clusters' handles, on the softmax or a detector's region."""
    toy_model = results.toy_model
    image, leads = _softmax_maps(toy_model.network)
    boundaries = [Region(lead, BOUNDS, palette.FALSE_ALARM, 0.0, 0.0) for lead in leads]
    tested = np.asarray(results.outputs.inputs)
    panel = Panel(
        _layers(results, toy_model.points, tested, 2.6, legend=True),
        title="Input space",
        subtitle="shaded where flagged" if detector else "shaded by the softmax, with the boundary",
        alt="The training points, the OOD clusters and the classifier's boundary in input space.",
        bounds=BOUNDS,
        backdrop=None if detector else Backdrop(image, BOUNDS),
        regions=[region(results, detector), *boundaries] if detector else boundaries,
        lines=[circle(gap) for gap in results.scene.training.gaps],
        handles=handles(results.scene),
    )
    return _probed(panel, probe.points[0], toy_model.points[probe.neighbours]) if probe else panel


def feature_panel(results: SceneResults, probe: Probe | None = None) -> Panel:
    """The same points in the penultimate layer, hovered together with `input_panel`'s."""
    toy_model, width = results.toy_model, results.scene.training.hidden[-1]
    train, tested = (toy_model.plane(rows.features) for rows in (toy_model.train, results.outputs))
    lift = 0.035 * np.ptp(np.r_[train[:, 1], tested[:, 1]])
    clouds = {name: tested[results.rows_of(name)] for name in results.sets[1:]}
    labels = [
        Label(xy[:, 0].mean(), np.quantile(xy[:, 1], 0.98) + lift, name, palette.cluster(name))
        for name, xy in clouds.items()
    ]
    panel = Panel(
        _layers(results, train, tested, 2.6, legend=False),
        title="Penultimate space",
        subtitle=f"the last {width} units, on 2 principal axes" if width > 2 else "the last layer",
        alt="The same points in the classifier's penultimate layer.",
        to_scale=False,
        labels=labels,
        live=False,
    )
    if probe is None:
        return panel
    return _probed(panel, toy_model.plane(probe.outputs.features)[0], train[probe.neighbours])


def scene_panel(results: SceneResults, size: float = 2.0) -> Panel:
    """The points alone, with the clusters' letters."""
    tested = np.asarray(results.outputs.inputs)
    return Panel(
        _layers(results, results.toy_model.points, tested, size, legend=False),
        alt="The training points and the OOD clusters.",
        bounds=BOUNDS,
        labels=[
            Label(x, y + REACH * spread + 0.2, name, palette.cluster(name))
            for name, x, y, spread in results.scene.clusters
        ],
    )


def region_tile(results: SceneResults, key: str, probe: Probe | None = None) -> Panel:
    """A detector's region over the scene, with its count for each cluster and its false alarms."""
    kind = INDICATORS.get(key)
    tile = replace(
        scene_panel(results),
        title=results.title(key),
        subtitle=kind.facts.uncertainty.short if kind else "",
        alt=f"The region that {results.title(key)} flags.",
        pins=[Pin(probe.x, probe.y)] if probe else [],
    )
    if obstacle := results.obstacle(key):
        return replace(tile, alt=obstacle, layers=[], labels=_lines_of(obstacle))
    counts = tallies(results, results.verdicts(key).ranks)
    return replace(tile, regions=[region(results, key)], tallies=counts)


def _lines_of(sentence: str) -> list[Label]:
    lines = sentence.replace(": ", ":\n").splitlines()
    return [Label(0.5, 0.6 - 0.7 * at, line) for at, line in enumerate(lines)]
