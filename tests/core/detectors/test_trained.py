"""Each of the twelve detectors of the paper's Table 2 works the way its own paper says."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import special, stats
from sklearn import svm

from ood_core.base.errors import ExplorerError
from ood_core.base.folders import SHIPPED_PICTURES
from ood_core.detectors.indicators import INDICATORS
from ood_core.detectors.indicators.trained.geom import fit_dirichlets
from ood_core.detectors.indicators.trained.learning import transformations
from ood_core.detectors.indicators.trained.learning.network import unpack
from ood_core.detectors.indicators.trained.outliers import auxiliary_outliers
from ood_core.rows.outputs import Outputs
from ood_core.teaching.taxonomy.readings import SLOW
from ood_core.toy import Training, toy_model_of
from ood_core.toy.shapes import FRAME

TURNS = np.linspace(0, 2 * np.pi, 60, endpoint=False)
RING = np.array([0.5, 0.25]) + np.column_stack([2.5 * np.cos(TURNS), 1.8 * np.sin(TURNS)])


@pytest.fixture(scope="module")
def toy_model():
    return toy_model_of(Training())


@pytest.fixture(scope="module")
def fresh(toy_model):
    return toy_model.network.outputs(toy_model.held_points[:600])


@pytest.fixture(scope="module")
def ring(toy_model):
    return toy_model.network.outputs(RING)


@pytest.fixture(scope="module")
def pictures():
    with np.load(SHIPPED_PICTURES / "fashion_train_sample.npz") as sample:
        images, labels = sample["images"][:48], sample["labels"][:48]
    outliers = auxiliary_outliers(images, 48)
    return Outputs(np.zeros((48, 1)), np.zeros((48, 10)), labels, inputs=images, outliers=outliers)


def fitted(toy_model, key):
    return toy_model.bank(key).indicators[0]


def networks_of(learner):
    return unpack(learner.layout_, learner.weights_, torch.float64)


def standardised(learner, rows):
    return torch.from_numpy(learner.standardised(rows.inputs))


def confidence(logits):
    return special.softmax(logits, axis=1).max(axis=1)


def accuracy(logits, toy_model):
    return np.mean(logits.argmax(axis=1) == toy_model.held_labels[: len(logits)])


def brief(key, effort):
    return INDICATORS[key]() if key == "ocsvm" else INDICATORS[key](effort=effort)


def test_odin_steps_up_the_gradient_and_softens_the_softmax(toy_model, fresh):
    def softened(points):
        return confidence(toy_model.network.outputs(points).logits / 10)

    points = fresh.inputs
    slopes = [softened(points + step) - softened(points - step) for step in 1e-7 * np.eye(2)]
    nudged = softened(points + 0.005 * np.sign(np.column_stack(slopes)))
    scores = fitted(toy_model, "odin").score(fresh)
    assert scores == pytest.approx(np.log((1 - nudged) / nudged))
    assert np.mean(nudged > softened(points)) > 0.98


def test_dknn_is_the_entropy_of_the_neighbours_labels():
    def rows(*places, labels=()):
        return Outputs(np.array(places)[:, None], np.zeros((len(places), 2)), np.array(labels))

    train = rows(0.0, 1.0, 2.0, 3.0, 4.0, 5.0, labels=[0, 0, 0, 0, 1, 1])
    scores = INDICATORS["dknn"](k=4).fit(train).score(rows(-100.0, 2.4, 9.0))
    assert scores == pytest.approx([0, stats.entropy([3, 1]), math.log(2)])


def test_the_confident_classifier_is_unsure_of_what_its_generator_makes(toy_model, fresh):
    learner = fitted(toy_model, "confident")
    classifier, generator = networks_of(learner)
    made = generator(torch.from_numpy(np.random.default_rng(0).normal(size=(1000, 8))))
    points = toy_model.network.outputs(made.numpy() * learner.scale_ + learner.centre_)
    strays = toy_model.truth.log_density(points.inputs) < -5
    assert 0.03 < strays.mean() < 0.7  # they lie on and around the data
    assert confidence(classifier(made).numpy())[strays].mean() < 0.8
    assert confidence(points.logits)[strays].mean() > 0.85  # a plain classifier is not unsure
    assert accuracy(learner.logits(fresh), toy_model) > 0.97


def test_self_supervision_learns_the_turns_and_adds_their_error_to_the_flatness(toy_model, fresh):
    learner = fitted(toy_model, "self_supervised")
    logits, errors = learner.logits(fresh), learner.turn_errors(fresh)
    divergence = -special.log_softmax(logits, axis=1).mean(axis=1) - math.log(2)
    assert learner.score(fresh) == pytest.approx(errors - divergence)
    assert accuracy(logits, toy_model) > 0.97
    mirrored = toy_model.network.outputs(2 * learner.centre_ * (1, 0) + fresh.inputs * (-1, 1))
    assert errors.mean() < 0.7 * math.log(4) < learner.turn_errors(mirrored).mean()


def test_exposure_flattens_the_softmax_on_outliers_and_not_on_the_data(toy_model, fresh, ring):
    exposed = fitted(toy_model, "outlier_exposure")
    plain = INDICATORS["outlier_exposure"](weight=0, effort=0.25).fit(toy_model.train)
    assert confidence(exposed.logits(ring)).mean() < 0.6
    assert confidence(plain.logits(ring)).mean() > 0.9
    assert confidence(exposed.logits(fresh)).mean() > 0.9


def test_an_ensembles_entropy_splits_into_expected_entropy_and_disagreement(toy_model, fresh):
    ensemble, rows = fitted(toy_model, "deep_ensemble"), toy_model.outputs(FRAME)
    inputs = standardised(ensemble, rows)
    members = np.array([each(inputs).softmax(1).numpy() for each in networks_of(ensemble)])
    mean = members.mean(axis=0)
    expected, information = ensemble.split(rows)
    assert len(members) == 5
    assert ensemble.score(rows) == pytest.approx(stats.entropy(mean, axis=1), abs=1e-9)
    assert expected == pytest.approx(stats.entropy(members, axis=2).mean(axis=0), abs=1e-9)
    divergences = special.rel_entr(members, mean).sum(axis=2)
    assert information == pytest.approx(divergences.mean(axis=0), abs=1e-9)
    assert information.mean() > 5 * ensemble.split(fresh)[1].mean()


def test_the_one_class_svm_is_scikit_learns_and_leaves_nu_outside(toy_model, fresh):
    ours = fitted(toy_model, "ocsvm")
    width = ours.width * toy_model.points.var(axis=0).sum()
    peer = svm.OneClassSVM(nu=ours.nu, gamma=1 / width).fit(toy_model.points)
    assert np.exp(-ours.score(fresh)) == pytest.approx(peer.score_samples(fresh.inputs), rel=1e-3)
    outside = np.exp(-ours.score(toy_model.train)) < peer.offset_
    assert outside.mean() == pytest.approx(ours.nu, abs=0.02)


def test_the_svdd_sphere_does_not_collapse(toy_model, fresh, ring):
    svdd = fitted(toy_model, "deep_svdd")
    (network,) = networks_of(svdd)
    assert not any(bias.any() for bias in network.biases)
    assert np.abs(svdd.sphere_).min() > 0.099
    inside = np.median(svdd.score(fresh))
    assert 0 < inside < 0.1 * np.square(svdd.sphere_).sum()
    assert np.median(svdd.score(ring)) > 5 * inside


def test_the_vae_rebuilds_its_data_from_codes_like_the_prior_and_nothing_else(
    toy_model, fresh, ring
):
    vae = fitted(toy_model, "vae")
    encode, decode = networks_of(vae)

    def error(rows):
        inputs = standardised(vae, rows)
        return (decode(encode(inputs)[:, :2])[:, :2] - inputs).norm(dim=1).median()

    assert error(fresh) < 0.25 and error(ring) > 3 * error(fresh)
    assert 0.5 < encode(standardised(vae, fresh))[:, :2].square().sum(1).mean() < 3
    assert np.median(vae.score(ring)) > np.quantile(vae.score(fresh), 0.95)


def test_the_exposed_density_is_a_density(toy_model):
    model = fitted(toy_model, "outlier_exposure_density")
    cell = (FRAME.right - FRAME.left) / FRAME.columns * (FRAME.top - FRAME.bottom) / FRAME.rows
    densities = np.exp(-2 * model.score(toy_model.outputs(FRAME))) / model.scale_**2
    assert densities.sum() * cell == pytest.approx(1, abs=0.02)


def test_exposure_lowers_the_density_of_the_outliers_that_it_is_shown(toy_model):
    tip = toy_model.points[toy_model.points[:, 0] > 1.7]
    train, rows = replace(toy_model.train, outliers=tip), toy_model.network.outputs(tip)
    kind = INDICATORS["outlier_exposure_density"]
    exposed, plain = (kind(weight=w, effort=0.3).fit(train).score(rows).mean() for w in (1, 0))
    assert exposed > plain + 0.3


def test_geom_recognises_transformations_of_its_data_better_than_of_outliers(
    toy_model, fresh, ring
):
    geom = fitted(toy_model, "geom")
    right = -geom.score(fresh).mean()
    assert right > 3 / 20  # chance is 1 in 20, and the copies overlap
    assert -geom.score(ring).mean() < 0.7 * right


def test_geom_scores_pictures_by_their_dirichlet_likelihood(pictures):
    geom = brief("geom", 0.01).fit(pictures)
    rows = pictures.take(np.arange(3))
    copies = transformations.geometric(standardised(geom, rows).double())
    assert len(copies.flatten(1).unique(dim=0)) == 72
    answers = [networks_of(geom)[0](copy).softmax(1).numpy() for copy in copies]
    pairs = zip(answers, geom.alphas_, strict=True)
    likelihood = np.mean([stats.dirichlet.logpdf(y.T, alpha) for y, alpha in pairs], axis=0)
    assert np.diff(geom.score(rows)) == pytest.approx(-np.diff(likelihood), abs=0.02)


def test_the_dirichlet_fit_recovers_known_parameters():
    alphas = np.array([[5.0, 0.4, 1.0], [0.3, 0.3, 2.0]])
    shares = np.array([np.random.default_rng(0).dirichlet(each, 8000) for each in alphas])
    assert fit_dirichlets(np.log(shares)) == pytest.approx(alphas, rel=0.06)


def test_goad_clusters_each_transformation_and_is_undecided_far_from_them_all(toy_model, fresh):
    goad = fitted(toy_model, "goad")
    copies = transformations.affine(standardised(goad, fresh), torch.tensor(goad.maps_).double())
    features = torch.stack([networks_of(goad)[0](copy) for copy in copies])
    nearest = torch.cdist(features, torch.tensor(goad.centres_).double()).argmin(2)
    assert (nearest == torch.arange(16)[:, None]).double().mean() > 0.5
    far = toy_model.network.outputs(np.array([[900.0, 700.0]]))
    assert goad.score(far) == pytest.approx(16 * math.log(16), rel=0.01)


@pytest.mark.parametrize("key", SLOW)
def test_on_pictures_a_score_is_repeatable_and_leaves_the_global_generators_alone(key, pictures):
    before = torch.get_rng_state(), np.random.get_state()[1:3]  # noqa: NPY002
    first, second = (brief(key, 0.003).fit(pictures.take(np.arange(12))) for _ in range(2))
    scores = first.score(pictures.take(np.arange(12, 24)))
    assert np.isfinite(scores).all() and np.ptp(scores) > 0
    assert second.score(pictures.take(np.array([20]))) == pytest.approx(scores[8], rel=1e-4)
    assert torch.equal(before[0], torch.get_rng_state())
    np.testing.assert_equal(before[1], np.random.get_state()[1:3])  # noqa: NPY002


@pytest.mark.parametrize("key", SLOW)
def test_one_noiseless_point_a_class_still_gives_finite_scores(key):
    toy_model = toy_model_of(Training(size=2, overlap=0.0))
    rows = toy_model.network.outputs(np.vstack([RING, toy_model.points, [[100, -100]]]))
    assert np.isfinite(brief(key, 0.05).fit(toy_model.train).score(rows)).all()


def test_auxiliary_pictures_are_like_the_training_ones_in_form_but_none_of_them(pictures):
    assert pictures.outliers.shape == pictures.inputs.shape
    assert pictures.outliers.dtype == np.uint8
    seen = {picture.tobytes() for picture in pictures.inputs}
    assert not seen & {picture.tobytes() for picture in pictures.outliers}


def test_a_detector_says_which_input_it_lacks(toy_model, pictures):
    with pytest.raises(ExplorerError, match="auxiliary outliers"):
        INDICATORS["outlier_exposure"]().fit(replace(toy_model.train, outliers=None))
    with pytest.raises(ExplorerError, match="raw inputs"):
        INDICATORS["vae"]().fit(replace(toy_model.train, inputs=None))
    with pytest.raises(ExplorerError, match="square"):
        INDICATORS["geom"]().fit(replace(pictures, inputs=pictures.inputs[:, :20]))
