"""Sharding on four virtual devices, and as two processes on loopback."""

import json
import os
import pathlib
import socket
import subprocess
import sys

import numpy as np
import pytest

from tests.oracles import assert_close

EXAMPLE = pathlib.Path(__file__).parents[1] / "examples/sharding.py"
SHARDED_BENCHMARK = """
import json
import numpy as np
from mjxutils.cli import timing

def rows_on_each_device(batch):
    states = np.arange(batch, dtype=float)
    result = timing.compile_batched(lambda x, y: x * y, states, 2.0, in_axes=(0, None)).call()
    return [shard.data.tolist() for shard in result.addressable_shards]

plain = rows_on_each_device(4)
timing.SHARDED.set(True)
print(json.dumps({"plain": plain, "even": rows_on_each_device(4), "odd": rows_on_each_device(3)}))
"""


def run(devices, *argument_lists):
    """Starts a process for each list of Python's arguments, and gives what each printed."""
    settings = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices), "JAX_ENABLE_X64": "1"}
    environment = {k: v for k, v in os.environ.items() if "proxy" not in k.lower()} | settings
    processes = [
        subprocess.Popen([sys.executable, *words], env=environment, stdout=subprocess.PIPE)
        for words in argument_lists
    ]
    try:
        outputs = [process.communicate(timeout=600)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0] * len(processes)
    return [
        next(json.loads(x) for x in text.splitlines() if x.startswith(b"{")) for text in outputs
    ]


@pytest.mark.thorough
def test_many_devices_and_hosts_equal_one_device():
    with socket.create_server(("127.0.0.1", 0)) as server:
        joining = [EXAMPLE, f"--coordinator=127.0.0.1:{server.getsockname()[1]}", "--processes=2"]
    two_hosts = run(2, [*joining, "--process-id=0"], [*joining, "--process-id=1"])
    (alone,) = run(1, [EXAMPLE])
    (four,) = run(4, [EXAMPLE])
    assert np.abs(alone["gradient"]).max() > 1e-3
    for record in (four, *two_hosts):
        assert (record["devices"], record["collectives_in_rollouts"]) == (4, [])
        assert_close(record["gradient"], alone["gradient"], 1e-12)


def test_the_benchmarks_spread_a_batch_that_the_devices_divide():
    assert run(4, ["-c", SHARDED_BENCHMARK]) == [
        {"plain": [[0, 2, 4, 6]], "even": [[0], [2], [4], [6]], "odd": [[0, 2, 4]]}
    ]
