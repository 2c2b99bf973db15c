import json
import subprocess
import sys

import psutil

from environment import ROOT
from landlore import Model


def test_the_demo_does_the_job_in_the_qgis_desktop(tmp_path):
    command = [sys.executable, "-c", "import demo; raise SystemExit(demo.main())"]
    command += ["--brief", "--output", tmp_path]
    printed = subprocess.check_output(command, cwd=ROOT / "scripts", text=True)
    assert "True" not in printed.splitlines()
    domains = Model(tmp_path / "demo.landlore").report()["domains"]
    assert [domain["bands"] for domain in domains] == [5, 3, 2]
    assert len(list(tmp_path.glob("demo maps/*.tif"))) == 3
    (order,) = json.loads((tmp_path / "demo results" / "results.json").read_text())["orders"]
    assert [run["name"] for run in order["runs"]] == ["dilrs", "finetune"]
    assert (tmp_path / "screenshot.png").stat().st_size > 100_000
    left = [
        p
        for p in psutil.process_iter(["environ"])
        if str(tmp_path) in (p.info["environ"] or {}).get("PYTHONPATH", "")
    ]
    assert not psutil.wait_procs(left, timeout=5)[1]
