import subprocess
import sys
import threading
from contextlib import ExitStack

import pytest
import tifffile
from distributed import Client, LocalCluster

from edgewise import samples
from edgewise.batch import tiles
from edgewise.batch.folder import Batch
from edgewise.batch.inputs import find_images
from edgewise.batch.workers import cluster_workers, local_workers
from edgewise.errors import InputError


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
    """A scheduler on loopback, a client of it, and its two worker processes by name."""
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
        processes = {name: stack.enter_context(subprocess.Popen([*command, "--name", name])) for name in "xy"}
        for process in processes.values():
            stack.callback(process.kill)
        client.wait_for_workers(2, timeout=120)
        yield scheduler, processes


def kill_a_busy_worker(scheduler, processes, stop):
    while not stop.wait(0.002):
        for worker in list(scheduler.scheduler.workers.values()):
            if worker.processing:
                return processes[worker.name].kill()


def test_a_cluster_gives_identical_files_also_when_a_worker_is_killed(
    cluster, model, folder, tmp_path, monkeypatch
):
    scheduler, processes = cluster
    monkeypatch.setattr(tiles, "_IMAGE_SIDE", 200)
    tifffile.imwrite(tmp_path / "tiled.tif", samples.cells((400, 450))[0], tile=(64, 64))
    (folder / "bad.png").write_text("not an image")

    def files(workers, source, name):
        output = tmp_path / name / source.stem
        outcome = Batch(model, output, ("geojson",)).run(find_images([source]), workers)
        return {path.name: path.read_bytes() for path in output.glob("[!.]*")}, list(
            map(str, outcome.failed.items())
        )

    with local_workers() as workers:
        expected = [files(workers, source, "local") for source in (folder, tmp_path / "tiled.tif")]
    with cluster_workers(scheduler.scheduler_address) as workers:
        assert files(workers, folder, "cluster") == expected[0]
        stop = threading.Event()
        killer = threading.Thread(target=kill_a_busy_worker, args=(scheduler, processes, stop))
        killer.start()
        try:
            assert files(workers, tmp_path / "tiled.tif", "cluster") == expected[1]
        finally:
            stop.set()
            killer.join()
    assert len(scheduler.scheduler.workers) == 1
