"""Real Dask workers on 127.0.0.1."""

import json
import os

import psutil
import pytest

from harness.runner.cluster import Dask, Slurm, worker_environments
from tests.models.served.mock_server import write_sums
from tests.models.tiny import tiny_checkpoint
from tests.runner.backends import calls
from tests.support import query

RUN = ("run", "scenario=sums.csv", "site=null", "metric=accuracy,calibration,robustness")
RESULTS = "select model, metric, value, ci_low, ci_high, n, complete from results order by 1, 2"
SAMPLES = "select model, instance, variant, prompt, output, score from samples order by 1, 2, 3"


def test_two_workers_equal_one_process_even_when_one_is_killed(harness, folder):
    write_sums(folder / "sums.csv", 150)
    harness(*RUN, "model=adder", "perturbation=lowercase", "db=alone.db")
    calls(folder)
    dask = ["executor=dask", "executor.workers=2", "model.seconds=0.005", "model.die_once_on=is 7 +"]
    harness(*RUN, "model=adder", "perturbation=lowercase", *dask)
    assert (folder / "calls.log.died").exists()
    for sql in (RESULTS, SAMPLES):
        assert harness.query(sql) == query("alone.db", sql) != []
    made = calls(folder)
    loads = [process for process, text in made if text == "load"]
    assert len(loads) == len(set(loads)) >= 2 and str(os.getpid()) not in {process for process, _ in made}


def test_a_joined_cluster_is_on_loopback_and_runs_a_real_model(harness, folder):
    tiny_checkpoint(folder / "tiny")
    run = ("run", f"model={folder / 'tiny'}", "scenario=starter_everyday", "limit=20", "site=null")
    harness(*run, "db=alone.db")
    local = Dask(workers=1)
    try:
        address = local._connect().scheduler.address
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        listeners = [
            c.laddr.ip for p in processes for c in p.net_connections() if c.status == psutil.CONN_LISTEN
        ]
        assert len(listeners) >= 4 and set(listeners) == {"127.0.0.1"}
        assert harness(*run, f"executor.address={address}", "--json").json["requests"]["sent"] == 20
    finally:
        local.close()
    scored = "select choice_logprobs from samples order by instance"
    for ours, alone in zip(harness.query(scored), query("alone.db", scored), strict=True):
        assert json.loads(ours["choice_logprobs"]) == pytest.approx(
            json.loads(alone["choice_logprobs"]), abs=1e-4
        )


def test_each_worker_gets_one_gpu_and_its_share_of_the_cores():
    assert [env["CUDA_VISIBLE_DEVICES"] for env in worker_environments(None, ["2", "5"], 16)] == ["2", "5"]
    assert worker_environments(None, [], 8) == [{"OMP_NUM_THREADS": "4", "MKL_NUM_THREADS": "4"}] * 2


def test_the_slurm_job_script_asks_for_what_was_configured():
    from dask_jobqueue.slurm import SLURMJob

    settings = Slurm(cores=6, gpus=1, queue="short", memory="32GB").job_settings()
    script = SLURMJob("tcp://127.0.0.1:1", name="worker", **settings).job_script()
    for part in ("--cpus-per-task=6", "--gres=gpu:1", "-p short", "--nthreads 1", "OMP_NUM_THREADS=6"):
        assert part in script
