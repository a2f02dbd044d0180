"""Two studies in memory, of two models that are equal unless told otherwise.

Each row has a strangeness and a difficulty of its own, to which each model adds its own noise.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ood_core import Judge, Study, open_study
from ood_core.rows.roles import in_roles, ood_roles

SETS = ["in", "A", "B", "C"]  # as the half-moons have them
SHIFTS = np.array([0, 1.0, 2.0, 3.5])
KEYS = "mahalanobis", "odin"


@dataclass(frozen=True)
class Retraining:
    inside: int = 2000  # iD rows or groups, of which two fifths are test rows
    outside: int = 500  # in each OOD set
    views: int = 1  # rows in a group
    alike: float = 0.8  # the correlation of the two models
    same_roles: bool = True  # as for pictures; a table's new features deal them afresh
    judge: Judge = field(default_factory=lambda: Judge(KEYS[0]))
    accuracy: float = 0.85  # of the second model; the first has 85%
    site_accuracy: float | None = None  # at one site in five
    site_shift: float = 0  # of its iD scores there
    lost_shift: float = 0  # of its OODs' scores

    def pair(self, seed):
        random = np.random.default_rng(seed)
        sets = np.repeat(range(4), [self.inside, *[self.outside] * 3])
        units = np.arange(len(sets)).repeat(self.views)
        label, site = (random.integers(each, size=len(sets))[units] for each in (2, 5))
        owners, names = sets[units], pd.Series(np.arange(len(units))).astype(str)
        common = {"id": names, "label": pd.Categorical.from_codes(label, ["0", "1"])}
        common |= {"digest": random.integers(2**63, size=len(units), dtype=np.uint64)}
        common |= {"set": pd.Categorical.from_codes(owners, SETS)}
        common |= {"group": names[units].to_numpy()} if self.views > 1 else {}

        def noise():
            own = random.normal(size=(3, len(units)))
            return 0.9 * random.normal(size=(3, len(sets)))[:, units] + np.sqrt(0.19) * own

        def roles():
            draws = (random.permutation(int((sets == at).sum())) for at in range(4))
            return np.concatenate([in_roles(next(draws)), *map(ood_roles, draws)])[units]

        shared, dealt = noise(), roles()
        for model in (Retraining(), self):
            first, second, hard = np.sqrt(self.alike) * shared + np.sqrt(1 - self.alike) * noise()
            accuracy = np.where(site == 0, model.site_accuracy or model.accuracy, model.accuracy)
            wrong = 0.6 * first + 0.8 * hard > ndtri(accuracy)
            shift = SHIFTS[owners] - model.lost_shift * (owners > 0)
            shift += model.site_shift * ((site == 0) & (owners == 0))
            own = {f"score_{k}": s + shift for k, s in zip(KEYS, (first, second), strict=True)}
            own |= {"predicted": label ^ wrong, "role": dealt if self.same_roles else roles()}
            yield self._study(pd.DataFrame(common | own), pd.DataFrame({"site": site}))

    def _study(self, rows, metadata):
        study = Study.__new__(Study)
        vars(study).update(vars(MOONS), caches={}, _columns={})
        infos = {key: MOONS.manifest.indicators[key] for key in KEYS}
        update = {"indicators": infos, "judge": self.judge, "grouped": self.views > 1}
        study.manifest = MOONS.manifest.model_copy(update=update | {"classes": ("0", "1")})
        study.rows, study.metadata, study.fits = rows, metadata, []
        return study


MOONS = Study(open_study("moons").folder, lazy=True)
MOONS.train_rows = pd.DataFrame(index=range(5000))  # only their number counts
