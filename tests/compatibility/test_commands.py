"""The commands of the user docs, their flags, and what they write."""

import json
import re
import shutil
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import pytest

from ood_core import export, open_study
from ood_ui.cli import main

MODEL = "--model --weights --device --plugin --metadata --id"
JUDGE = "--detector --alpha --per"
FLAGS = {
    "serve": "--port --host --base-path --read-only --no-browser --shared --hide-answers",
    "report": "--json --by --intervals --against --convention --near --far --detectors --csv "
    "--latex",
    "export": f"--out {JUDGE} --fitted-on --set",
    "choose": "--alpha --save --json",
    "build": "--train --out --test --ood --unlabelled --classes --label --group --features --meta "
    f"--ignore --scale --no-scale --text {MODEL} --model-args --layer --size --mean --std --ray "
    "--transform --model-output --pixel-range --score --indicators --no-stages --no-fgsm "
    "--no-layouts",
    "score": f"--out {JUDGE} --fdr {MODEL} --pixel-range --ray",
    "calibrate": f"{MODEL} --group --no-layouts",
    "monitor": f"--by --chance {JUDGE} --json --group {MODEL} --pixel-range --ray",
    "pack": f"--out {JUDGE} --indicators --json --model --weights",
    "improve": "--outliers --inliers --out --remedy --second-opinion --alpha --json",
    "compare": "--detector --alpha --json",
    "train": "--out --device",
    "rebuild": "--out --weights --no-layouts --device",
    "download": "--archive",
    "mark": "--out",
}


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_keeps_its_flags(command, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["ood-explorer", command, "-h"])
    with pytest.raises(SystemExit):
        main()
    assert set(FLAGS[command].split()) <= set(re.findall(r"--[\w-]+", capsys.readouterr().out))


def test_export_takes_a_judge_and_its_weights(stored, run, assert_as_released):
    judge = "--detector ensemble --alpha 0.2 --fitted-on own --set near"
    run("export", "study", "--out", "own.parquet", *judge.split(), cwd=stored / "table")
    exported = pd.read_parquet(stored / "table" / "own.parquet")
    assert_as_released(exported, "table/export_own", combination=True)


@pytest.mark.parametrize(
    ("flags", "name"), [("", "score"), ("--detector together --alpha 0.3", "score_together")]
)
def test_score_uses_the_saved_judge_unless_told(flags, name, stored, run, assert_as_released):
    run(*f"score study new.csv --out {name}.csv {flags}".split(), cwd=stored / "table")
    assert_as_released(pd.read_csv(stored / "table" / f"{name}.csv"), f"table/{name}")


def test_report_prints_its_json(stored, run, assert_as_released):
    printed = json.loads(run("report", stored / "table" / "study", "--json"))
    assert (printed["study"], printed["calibrated"], printed["notes"]) == ("insects", True, [])
    assert printed["accuracy"] == pytest.approx(97.115, abs=0.01)
    assert_as_released(pd.DataFrame(printed["results"]), "table/report")


def test_a_refusal_ends_with_a_failing_status(run, tmp_path):
    run("report", tmp_path / "nothing", fails=True)


def assert_built_alike(built, released, scores):
    """A new build may have more indicators, but deals and scores the same rows alike."""
    columns = ["id", "set", "role", "label", "predicted", *scores]
    new, old = (export(open_study(each))[columns] for each in (built, released))
    pd.testing.assert_frame_equal(new, old, check_dtype=False, rtol=1e-3, atol=1e-3)


def test_build_and_calibrate_take_tables(stored, run):
    folder = stored / "table"
    line = (
        "build --train train.csv --ood near.csv distant=far.csv --unlabelled unlabelled.csv "
        "--classes ant,bee,cat --no-layouts --out"
    )
    run(*line.split(), "held_out", cwd=folder)
    run("calibrate", "held_out", "test.csv", "--no-layouts", cwd=folder)
    assert_built_alike(folder / "held_out", folder / "study", ["score_energy", "p_energy"])
    recorded = json.loads((folder / "held_out" / "study.json").read_bytes())
    assert recorded["calibrated"]
    assert (recorded["judge"]["detector"], recorded["judge"]["alpha"]) == ("best", 0.05)


def test_build_takes_pictures_and_a_model(stored, run):
    folder = stored / "pictures"
    shutil.unpack_archive(folder / "sources.zip", folder)
    line = (
        "build --model net.py:Net --model-args width=2 --weights net.safetensors --size 8 "
        "--mean 0.3 --std 0.4 --train train --test test --ood noise --no-layouts --out again"
    )
    run(*line.split(), cwd=folder)
    assert_built_alike(folder / "again", folder / "study", ["score_energy", "score_odin"])


def test_serve_takes_a_base_path(serve):
    address = serve("--base-path", "ood", "--read-only")
    with build_opener(ProxyHandler({})).open(f"{address}/ood/_stcore/health") as reply:
        assert reply.read() == b"ok"
