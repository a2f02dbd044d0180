"""`--ray`, on a real cluster of two nodes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ood_core import Scorer, build, export, monitor, pack
from ood_core.base.cluster import connected
from ood_core.scoring.chunks import Asked, scored_chunks
from ood_core.scoring.streaming import write_verdicts
from ood_ui.cli.options import with_ray_address
from tests.cluster import two_nodes
from tests.own_examples import blobs, built, colour_folder, run

PICTURES = Path(__file__).parents[1] / "compatibility" / "stored" / "pictures"


@pytest.fixture(scope="module")
def address():
    with two_nodes() as found, connected(found):
        yield found


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With a study, its pack, and new rows in 24 partitions."""
    folder = tmp_path_factory.mktemp("cluster")
    pack(built(folder, blobs(300, 0), blobs(600, 1)), folder / "detector.ood")
    new = pd.concat([blobs(2000, 2), blobs(400, 3, 3)], ignore_index=True)
    new = new.assign(id=new.index % 2300, day=new.index // 100)
    new.to_parquet(folder / "new", partition_cols=["day"])
    return folder


def test_the_address_may_be_left_out():
    assert with_ray_address(["--ray", "d.ood", "--ray"]) == ["--ray=local", "d.ood", "--ray=local"]
    for given in (["--ray", "auto"], ["--ray", "head:6379"], ["--ray=ray://head:10001"]):
        assert with_ray_address(given) == given


def test_the_nodes_are_on_loopback_with_no_api_server(address):
    import psutil
    import ray

    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"] * 2
    commands = [" ".join(each.cmdline()) for each in psutil.Process().children()]
    assert sum("raylet/raylet" in each for each in commands) == 2
    assert not any("dashboard/dashboard.py" in each for each in commands)


def connecting(address, home, **settings):
    """From another program, since Ray reads its token once."""
    program = f"""
import psutil
from ood_core.base.cluster import connected
with connected({address!r}):
    import ray
    print(*(node["NodeManagerAddress"] for node in ray.nodes()))
    print(sum("dashboard.py" in str(each.cmdline()) for each in psutil.Process().children()))
"""
    others = {name: value for name, value in os.environ.items() if "RAY_AUTH" not in name}
    environment = others | {"HOME": str(home)} | settings
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    return done.stdout.decode().split(), done.stderr.decode()


def test_the_token_lets_a_program_in_and_a_want_of_it_is_named(address, tmp_path):
    said, _ = connecting(address, tmp_path, RAY_AUTH_TOKEN=os.environ["RAY_AUTH_TOKEN"])
    assert said == ["127.0.0.1", "127.0.0.1", "0"]
    for settings in {}, {"RAY_AUTH_TOKEN": "0" * 64}:
        said, complaint = connecting(address, tmp_path, **settings)
        assert not said and "do not share a token: set RAY_AUTH_TOKEN" in complaint


@pytest.mark.slow
def test_a_cluster_of_our_own_has_a_token_on_loopback_with_no_api_server(tmp_path):
    assert connecting("local", tmp_path)[0] == ["127.0.0.1", "0"]
    assert (tmp_path / ".ray" / "auth_token").exists()


def test_the_verdicts_are_those_of_one_process(address, folder):
    flags = f"--out {folder}/out --fdr 0.2 --ray {address}"
    assert run(f"score {folder}/study {folder}/new {flags}") is None
    assert len(list((folder / "out").iterdir())) == 24
    ours, alone = (
        pd.read_parquet(folder / "out"),
        Scorer(folder / "study").score(folder / "new", fdr=0.2),
    )
    pd.testing.assert_frame_equal(ours, alone[ours.columns])


def test_monitor_tallies_as_one_process_does(address, folder):
    given = folder / "detector.ood", folder / "new"
    table = monitor(*given, by="day", ray=address)
    pd.testing.assert_frame_equal(table, monitor(*given, by="day"))
    assert table["alarm"][-4:].all()


def test_a_workers_complaint_is_one_sentence(address, folder, tmp_path):
    blobs(9, 0).drop(columns="f3").to_parquet(tmp_path / "bad.parquet")
    flags = f"--out {tmp_path}/out --ray {address}"
    complaint = run(f"score {folder}/detector.ood {tmp_path}/bad.parquet {flags}")
    assert "lacks the training table's column f3" in complaint and "\n" not in complaint


def test_a_killed_worker_loses_and_doubles_no_row(address, folder, tmp_path, monkeypatch):
    scorer, killed = Scorer(folder / "detector.ood"), tmp_path / "killed"
    pieces = scorer.extractor.pieces(folder / "new")

    def fatal(piece=pieces[11]):
        yield from piece()  # it has been scored when its worker dies
        if not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr(
        type(scorer.extractor), "pieces", lambda *_: [*pieces[:11], fatal, *pieces[12:]]
    )
    chunks = scored_chunks(scorer, folder / "new", Asked([]), on_ray=True)
    write_verdicts(scorer, chunks, tmp_path / "out", scorer.checked(None), None)
    assert killed.exists()
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out"), scorer.score(folder / "new"))


def test_a_build_extracts_on_the_cluster_what_it_would_alone(address, tmp_path, monkeypatch):
    from ood_core.inputs.pictures.networks.torch_model import TorchModel

    colour_folder(tmp_path / "train", 20, 0)
    colour_folder(tmp_path / "test", 20, 1)
    given = {"model": f"{PICTURES}/net.py:Net", "weights": PICTURES / "net.safetensors"}
    given |= {
        "train": tmp_path / "train",
        "test": tmp_path / "test",
        "size": 8,
        "mean": 0,
        "std": 1,
    }
    given |= {"indicators": ["knn", "odin"], "layouts": False, "fgsm": False}
    given |= {"model_args": {"width": 2}}
    alone = export(build(out=tmp_path / "alone", **given))
    monkeypatch.delattr(TorchModel, "describe")  # here, but not on the workers
    spread = export(build(out=tmp_path / "spread", ray=address, **given))
    for key in ("score_knn", "score_odin"):
        np.testing.assert_allclose(spread[key], alone[key], rtol=1e-4)
