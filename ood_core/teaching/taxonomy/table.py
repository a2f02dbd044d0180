"""The rows of the paper's Table 2, the indicators that it uses besides, and Bayesian ones."""

from ood_core.detectors.indicators import INDICATORS, Family

AU_ROWS = ("odin", "dknn", "confident", "self_supervised", "outlier_exposure", "deep_ensemble")
EU_ROWS = ("ocsvm", "deep_svdd", "vae", "outlier_exposure_density", "geom", "goad")
TABLE_2 = (*AU_ROWS, *EU_ROWS)
OTHERS = ("sbp", "entropy", "conformance", "mahalanobis", "mahalanobis_global", "pca")
BAYESIAN = ("mc_dropout", "laplace_entropy", "laplace_information")
DETECTORS = (*TABLE_2, *OTHERS, *BAYESIAN)
SPLITTERS = {
    "deep_ensemble": "Deep ensemble",
    "mc_dropout": "MC dropout",
    "laplace_entropy": "Laplace",
}
"""The methods that split an entropy, by the detector whose reading holds the two parts."""
SLOW = tuple(key for key in DETECTORS if INDICATORS[key].facts.family is Family.SURVEYED)
"""Those that train something of their own."""
