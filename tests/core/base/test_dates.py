from datetime import datetime

import pytest

from ood_core.base.dates import readings


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("202403", (2024, 3, 1)),
        ("20240315", (2024, 3, 15)),
        ("202403151230", (2024, 3, 15, 12, 30)),
        ("20240315T1230", (2024, 3, 15, 12, 30)),
        ("20240315T123045Z", (2024, 3, 15, 12, 30, 45)),
    ],
)
def test_a_time_without_separators_is_read_from_the_left(written, meant):
    assert readings(written).either == datetime(*meant)
