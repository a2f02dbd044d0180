"""Jobs, with real worker processes."""

import subprocess
import sys

import pytest
from filelock import FileLock

from ood_core import ExplorerError
from ood_core.base.jobs import Pool, Status
from tests.job_examples import own_id, refuse, until, wait_for


def script(line):
    imports = "import sys, pathlib; from ood_core.base.jobs import *; "
    return [sys.executable, "-c", imports + "path = pathlib.Path(sys.argv[1]); " + line]


def test_progress_and_early_results_arrive_while_the_next_job_waits(tmp_path):
    pool = Pool(1)
    first = pool.start(wait_for, tmp_path / "go")
    until(lambda: first.status == Status("Halfway", 0.5, "early"))
    second = pool.start("operator:add", 3, 4)
    assert not second.ended.wait(0.7) and second.status == Status()
    (tmp_path / "go").touch()
    assert (first.result(), first.status.done, second.result()) == ("late", 1, 7)


def test_a_warm_process_outlasts_a_refusal_and_is_replaced_after_a_crash(capfd):
    pool = Pool(1, "It stopped.", warm=True)
    first = pool.start(own_id).result()
    with pytest.raises(ExplorerError, match="Give more rows"):
        pool.start(refuse).result()
    assert pool.start(own_id).result() == first
    with pytest.raises(ExplorerError, match="It stopped"):
        pool.start("operator:truediv", 1, 0).result()
    assert "ZeroDivisionError" in capfd.readouterr().err
    assert pool.start(own_id).result() != first


def test_a_warm_process_that_died_while_idle_fails_no_job():
    pool = Pool(1, warm=True)
    first = pool.start(own_id).result()
    pool._idle[0].kill()
    pool._idle[0].wait()
    assert pool.start(own_id).result() != first


def test_an_idle_worker_ends_when_the_server_has_gone():
    pool = Pool(1, warm=True)
    pool.start(own_id).result()
    pool._idle[0].stdin.close()
    assert pool._idle[0].wait(60) == 0


def test_cancelling_frees_the_worker(tmp_path):
    pool = Pool(1)
    job = pool.start(wait_for, tmp_path / "never")
    until(lambda: job.status.result)
    job.cancel()
    assert job.status.error == "Cancelled." and pool.start(own_id).result()


def test_a_busy_worker_ends_when_the_server_is_killed(tmp_path):
    command = script("Pool(1).start('tests.job_examples:hold', path).result()")
    with subprocess.Popen([*command, tmp_path / "lock"], stderr=subprocess.PIPE) as server:
        assert server.stderr.readline().strip() == b"holding"
        server.kill()
    with FileLock(tmp_path / "lock", timeout=60):
        pass


def test_detached_work_outlives_its_starter_and_holds_none_of_its_pipes(tmp_path):
    command = script("detach('tests.job_examples:wait_for', path)")
    subprocess.run([*command, tmp_path / "go"], capture_output=True, check=True, timeout=60)
    (tmp_path / "go").touch()
    until(lambda: not (tmp_path / "go").exists())
