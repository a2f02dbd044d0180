import gc
import weakref

from ood_core.study.cache import per_study
from tests.made_study import made_study


def test_results_are_shared_and_do_not_keep_their_study_alive(tmp_path):
    work = per_study(lambda study, size: [len(study)] * size)
    study = made_study(tmp_path, {})
    assert work(study, size=2) is work(study, size=2) != work(study, size=3)
    reference = weakref.ref(study)
    gc.disable()
    try:
        del study
        assert reference() is None
    finally:
        gc.enable()
