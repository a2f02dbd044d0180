"""A real Ray cluster of two nodes, on loopback alone."""

import os
import secrets
from contextlib import contextmanager

from ood_core.base.cluster import LOCAL_NODE, LOOPBACK, keep_to_itself, without_api_server


@contextmanager
def two_nodes():
    """Yields its address. Each node has one CPU. Its token is in the environment."""
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))  # or Ray keeps one in ~/.ray
    keep_to_itself(LOOPBACK)
    from ray.cluster_utils import Cluster

    cluster = Cluster(enable_token_auth=True)
    try:
        with without_api_server():
            for _ in range(2):
                cluster.add_node(
                    num_cpus=1,
                    node_ip_address=LOOPBACK,
                    dashboard_agent_listen_port=0,
                    **LOCAL_NODE,
                )
        yield cluster.address
    finally:
        cluster.shutdown()
