import os
import subprocess
import sys
from contextlib import ExitStack, suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from distributed import Client, LocalCluster

from edgewise import synthetic, tiling
from edgewise.batch.inputs import Reader, find_images
from edgewise.batch.segment_folder import Batch
from edgewise.errors import InputError
from edgewise.runtime.workers import cluster_workers, local_workers


def test_results_come_in_order_and_few_are_started_ahead():
    started = []
    with local_workers(2) as workers:
        futures = workers.run(abs, (started.append(n) or -n for n in range(100)))
        assert next(futures).result() == 0
        assert len(started) == 5
        assert [future.result() for future in futures] == list(range(1, 100))


def test_an_address_that_is_no_scheduler_is_refused():
    with pytest.raises(InputError, match="cannot reach"), cluster_workers("nonsense://127.0.0.1"):
        pass


@pytest.fixture
def cluster(tmp_path):
    """A scheduler on loopback, with two worker processes."""
    with ExitStack() as stack:
        scheduler = stack.enter_context(LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None))
        client = stack.enter_context(Client(scheduler, set_as_default=False))
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += [
            "--host=127.0.0.1",
            "--nthreads=1",
            "--no-nanny",
            "--no-dashboard",
            "--local-directory",
            tmp_path,
        ]
        for _ in range(2):
            stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
        client.wait_for_workers(2, timeout=120)
        yield scheduler


def losing_one(workers, mark):
    """The same workers, but the first to start a task dies in it. Only that one can create `mark`."""

    def fatal(function, item):
        with suppress(FileExistsError):
            mark.touch(exist_ok=False)
            os._exit(1)
        return function(item)

    def submit(function, item):
        return workers.executor.submit(fatal, function, item)

    return replace(workers, executor=SimpleNamespace(submit=submit))


def test_a_cluster_gives_identical_files_also_when_a_worker_is_killed(
    cluster, model, folder, tmp_path, monkeypatch
):
    monkeypatch.setattr(tiling, "_IMAGE_SIDE", 200)
    tifffile.imwrite(tmp_path / "tiled.tif", synthetic.cells((400, 450))[0], tile=(64, 64))
    tifffile.imwrite(folder / "stack.tif", np.stack([synthetic.cells((64, 64))[0]] * 2))
    (folder / "bad.png").write_text("not an image")

    def files(workers, source, name):
        output = tmp_path / name / source.stem
        outcome = Batch(model, output, ("geojson",), Reader(whole_stacks=True)).run(
            find_images([source]), workers
        )
        return {path.name: path.read_bytes() for path in output.glob("[!.]*")}, list(
            map(str, outcome.failed.items())
        )

    with local_workers() as workers:
        expected = [files(workers, source, "local") for source in (folder, tmp_path / "tiled.tif")]
    with cluster_workers(cluster.scheduler_address) as workers:
        assert files(workers, folder, "cluster") == expected[0]
        assert files(losing_one(workers, tmp_path / "died"), tmp_path / "tiled.tif", "cluster") == expected[1]
        assert workers.count() == 1
