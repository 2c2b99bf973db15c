import json
import os
import subprocess
import sys

import pytest

from helpers import command, run_json, snapshot
from landlore import Model
from landlore.cli import main


def test_json_events_end_in_the_result(radar, tmp_path):
    # Labels on another datum, in an environment that lets PROJ fetch grids but has no source.
    radar.landscape.labels().to_crs("EPSG:2264").to_file(tmp_path / "labels.gpkg")
    offline = {**os.environ, "PROJ_NETWORK": "ON", "PROJ_NETWORK_ENDPOINT": tmp_path.as_uri()}
    files = ("--image", radar.image, "--labels", tmp_path / "labels.gpkg", "--field", "cover")
    done, events = run_json("add", tmp_path / "model", "--domain", "radar", *files, env=offline)
    assert (done.returncode, done.stderr) == (0, "")
    *progress, result = events
    assert {event["event"] for event in progress} == {"progress"}
    fractions = [event["fraction"] for event in progress]
    assert fractions == sorted(fractions)
    assert progress[-1]["device"] == result["device"]
    assert result["domains"] == Model(tmp_path / "model").report()["domains"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["report", "nowhere"], "no model in 'nowhere'"), (["add", "m"], "required: --domain")],
)
def test_bad_input_gets_one_message_and_status_2(arguments, cause):
    done = subprocess.run(command(*arguments), capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert len(done.stderr.splitlines()) == 1
    assert cause in done.stderr
    done, (event,) = run_json(*arguments)
    assert (done.returncode, event["event"]) == (2, "error")


def test_help_and_report_load_no_heavy_library(trained):
    for arguments in (["--help"], ["report", trained.path]):
        traced = [sys.executable, "-X", "importtime", *command(*arguments)[1:]]
        done = subprocess.run(traced, capture_output=True, text=True, check=True)
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert "landlore.cli" in imported
        assert not imported & {"torch", "rasterio", "geopandas"}


@pytest.mark.usefixtures("short_search")
def test_people_get_tables_in_which_names_stay_text(model, radar, tmp_path, capsys):
    name, path = "[red]x[/] :ok:", str(model.path)
    image, labels = ["--domain", name, "--image", str(radar.image)], ["--labels", str(radar.labels)]
    for arguments, expected in (
        (["add", path, *image, *labels], "Nothing forgotten"),
        (["predict", path, *image, "--output", str(tmp_path / "a.tif")], "1 built-up, 2 forest"),
        (["evaluate", path, *image, *labels], "overall accuracy"),
        (["report", path], "Mean drop (BWT)"),
    ):
        assert main(arguments) == 0
        printed = capsys.readouterr().out
        assert name in printed
        assert expected in printed


@pytest.mark.usefixtures("short_search")
def test_a_killed_step_leaves_the_model_as_it_was(model, radar):
    before = snapshot(model.path)
    files = ("--image", radar.image, "--labels", radar.labels)
    arguments = command("add", model.path, "--domain", "radar", *files, "--json")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        assert any('"Choosing settings"' in line for line in process.stdout)
        process.kill()
    assert snapshot(model.path) == before
    (model.path / "tensors").joinpath("0" * 64 + ".safetensors").write_text("left over")
    assert len(model.add(domain="radar", image=radar.image, labels=radar.labels)["steps"]) == 2
    assert not list(model.path.glob("tensors/0000000*"))


def test_the_worker_cancels_goes_on_and_ends_with_its_input(model, radar):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "landlore.worker"], **pipes) as worker:

        def send(verb, **options):
            message = {"verb": verb, "model": str(model.path), "options": options}
            print(json.dumps(message), file=worker.stdin, flush=True)

        def outcome():
            events = map(json.loads, worker.stdout)
            return next(event for event in events if event["event"] in ("result", "error"))

        send("add", domain="radar", image=str(radar.image), labels=str(radar.labels))
        send("cancel")
        assert outcome()["status"] == 130
        send("report")
        assert outcome() == {"event": "result", **model.report()}
        worker.stdin.close()
        assert worker.wait(10) == 0
