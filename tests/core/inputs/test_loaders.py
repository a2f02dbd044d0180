"""A loader's rows come once each, in its Dataset's order, whatever draws them."""

import pytest
import torch
from torch.utils import data

from ood_core import ExplorerError
from ood_core.inputs.batches.streams import Stream
from ood_core.inputs.options import Choices

pytestmark = pytest.mark.slow
ROWS = data.TensorDataset(torch.arange(10.0)[:, None].expand(10, 2), torch.arange(10) % 2)
ALL = list(range(10))


class Buckets:
    """A user's own batch sampler, which shuffles, and gives `kept` of the rows."""

    def __init__(self, kept):
        self.kept = kept

    def __iter__(self):
        return iter(torch.randperm(10)[: self.kept].split(3))


class OwnLoader(data.DataLoader):
    def __iter__(self):
        return ((rows + 100, labels) for rows, labels in super().__iter__())


def read(loader):
    batches = Stream(loader, "the loader", Choices()).batches()
    return [int(row[0]) for batch in batches for row in batch.inputs]


def batched(sampler):
    return data.BatchSampler(sampler, 4, drop_last=True)


@pytest.mark.parametrize(
    ("settings", "wanted"),
    [
        ({"batch_sampler": batched(data.RandomSampler(ROWS))}, ALL),
        ({"batch_sampler": Buckets(10)}, ALL),
        ({"batch_sampler": [[7, 2], [5]]}, [2, 5, 7]),
        ({"batch_size": 4, "sampler": data.WeightedRandomSampler([0] + [1] * 9, 30)}, ALL[1:]),
        ({"batch_size": 4, "sampler": data.RandomSampler(ROWS, True, 3)}, ALL),
        ({"batch_size": 4, "sampler": data.DistributedSampler(ROWS, 3, 1)}, ALL),
        ({"batch_size": 4, "sampler": data.SubsetRandomSampler([8, 1, 4])}, [1, 4, 8]),
        ({"batch_size": 2, "sampler": [8, 1, 4], "drop_last": True}, [8, 1, 4]),
        ({"batch_size": None, "shuffle": True}, ALL),
        ({"batch_size": None, "sampler": batched(data.RandomSampler(ROWS))}, ALL),
    ],
)
def test_each_row_comes_once_and_in_order(settings, wanted):
    loader = data.DataLoader(ROWS, **settings)
    before = dict(vars(loader))
    assert read(loader) == wanted and vars(loader) == before


def test_a_subclass_keeps_its_own_ways():
    assert read(OwnLoader(ROWS, 3, shuffle=True)) == [100 + at for at in ALL]


def test_a_sampler_whose_rows_cannot_be_told_is_refused():
    torch.manual_seed(0)
    with pytest.raises(ExplorerError, match=r"other rows in each pass.*give its Dataset"):
        read(data.DataLoader(ROWS, batch_sampler=Buckets(5)))
