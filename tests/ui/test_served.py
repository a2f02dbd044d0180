import numpy as np
from cachetools import LRUCache

from ood_ui.widgets import served


def test_a_parcels_arrays_are_all_served_while_it_lives_however_little_is_kept(monkeypatch):
    monkeypatch.setattr(served, "_recent", LRUCache(1))
    parcel, arrays = served.Parcel(), np.random.default_rng(0).random((3, 5000), np.float32)
    tokens = [parcel.add(array, "float32")["token"] for array in arrays]
    assert [served.find_blob(token) for token in tokens] == [array.tobytes() for array in arrays]
    del parcel
    assert [served.find_blob(token) is not None for token in tokens] == [False, False, True]
