"""A real Ray cluster of two nodes on loopback, with one processor each.

It prints its address. A line of input kills the second node with its workers, and the end of input stops the rest.
Its argument is the head's number of processors.
"""

import contextlib
import sys

import psutil
from ray.cluster_utils import Cluster

from trainers.evaluation.cluster import private_node

if __name__ == "__main__":
    node = {"node_ip_address": "127.0.0.1", "object_store_memory": 100 * 2**20}
    quick_to_notice = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
    cluster = Cluster()
    try:
        with private_node() as private:
            cluster.add_node(num_cpus=int(sys.argv[1]), _system_config=quick_to_notice, **node, **private)
            second = cluster.add_node(num_cpus=1, **node, **private)
        print(f"address {cluster.address}", flush=True)
        if sys.stdin.readline():
            raylet = psutil.Process(second.all_processes["raylet"][0].process.pid)
            family = [raylet, *raylet.children(recursive=True)]
            for process in family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            sys.stdin.read()
    finally:
        cluster.shutdown()
