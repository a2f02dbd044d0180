"""Spreads work over a Ray cluster, with Ray Data."""

import logging
import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from ood_core.base.errors import ExplorerError, naming_what_is_missing

LOCAL = "local"
LOOPBACK = "127.0.0.1"
# Without these, a node that finds a TPU asks Google's metadata service about it.
LOCAL_NODE: dict[str, Any] = {"include_dashboard": False, "resources": {"TPU": 0}}
Item = TypeVar("Item")
Result = TypeVar("Result")


def keep_to_itself(address: str) -> None:
    """To be called before Ray is imported."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ.setdefault("RAY_worker_niceness", "0")  # or any other program starves its workers
    if address.partition(":")[0] in (LOCAL, LOOPBACK, "localhost"):
        # Or Ray swaps loopback for the address from which it would reach 8.8.8.8.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"


@contextmanager
def without_api_server() -> Iterator[None]:
    """A head node's API server asks three clouds' metadata services which of them it is on.

    It does so even with no dashboard and no usage statistics, and no setting stops it. So this
    patches an internal, for which pyproject.toml bounds Ray's version.
    """
    from unittest import mock

    with mock.patch("ray._private.node.Node.start_api_server"):
        yield


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """To the cluster at `address`, or to a new one on this computer if that is `local`."""
    if not address:
        yield
        return
    keep_to_itself(address)
    with naming_what_is_missing():
        import ray

    if ray.is_initialized():  # by the caller's own program
        yield
        return
    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        with without_api_server():
            ray.init(address, **quiet, **(LOCAL_NODE if address == LOCAL else {}))
    except ray.exceptions.AuthenticationError as error:
        raise ExplorerError(
            f"The Ray cluster at {address} and this computer do not share a token: set "
            "RAY_AUTH_TOKEN to what `ray get-auth-token` prints on its head node, and "
            "RAY_AUTH_MODE to token, or to disabled if the cluster has none."
        ) from error
    except (ConnectionError, ValueError) as error:
        raise ExplorerError(
            f"No Ray cluster answers at {address}: give its HOST:PORT, or ⟦ray⟧ alone for one on "
            "this computer."
        ) from error
    try:
        yield
    finally:
        ray.shutdown()


class _Worker:
    def __init__(self, stored: Any) -> None:
        self._stored = stored
        self._work: Callable[[Any], Any] | None = None

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        import ray

        [item] = batch["item"]
        try:
            self._work = self._work or ray.get(self._stored[0])()
            result = self._work(pickle.loads(item))
        except ExplorerError as error:  # Ray would wrap it in a traceback
            result = error
        return {"result": np.array([pickle.dumps(result)], object)}


def spread(
    prepare: Callable[[], Callable[[Item], Result]], items: Sequence[Item]
) -> Iterator[Result]:
    """Each item's result, in order. Each worker calls `prepare` once, for the function to run.

    A worker writes nothing, so when one dies, Ray can give its items to another.
    """
    import ray.cloudpickle
    import ray.data

    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    most = max(1, min(len(items), int(ray.cluster_resources().get("CPU", 1))))
    sent = ray.data.from_items([*map(ray.cloudpickle.dumps, items)], override_num_blocks=len(items))
    results = sent.map_batches(
        _Worker,
        fn_constructor_args=([ray.put(prepare)],),
        batch_size=1,
        compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=most, max_size=most),
        num_cpus=1,
    )
    for row in results.iter_rows():
        if isinstance(result := pickle.loads(row["result"]), ExplorerError):
            raise result
        yield result
