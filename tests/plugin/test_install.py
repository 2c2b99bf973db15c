"""Install engine, with the real uv and a mirror on loopback whose packages are tiny."""

import importlib
import os
import platform
import shutil
import subprocess
import sys
from collections import namedtuple

import psutil
import pytest
import torch
from qgis.core import QgsSettings
from qgis.PyQt.QtCore import QEvent, QLockFile
from qgis.PyQt.QtWidgets import QApplication

from analyst import Analyst, Desktop
from landlore import proof
from landlore.networks.device import Device
from mirror import INDEX, PASSWORD, PYTORCH, USER, Mirror, wheel

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="expects this system's builds"
)
# The real proof needs the real torch; the last test runs it.
SMALL_PROOF = "import json, torch, timm; print(json.dumps({'torch': torch.__version__}))"


def module(name):
    return importlib.import_module(f"landlore_qgis.engine.{name}")


@pytest.fixture(scope="session")
def uv_wheel(package, pytestconfig):
    uv, folder = module("install.uv"), pytestconfig.cache.mkdir("uv")
    if not any(folder.glob(f"uv-{uv.VERSION}-*")):
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", folder]
        tag = uv.WHEELS["linux-x86_64"][0]
        subprocess.run([*pip, "--platform", tag, f"uv=={uv.VERSION}"], check=True)
    path = next(folder.glob(f"uv-{uv.VERSION}-*"))
    return path.name, path.read_bytes()


@pytest.fixture
def mirror(uv_wheel, monkeypatch):
    packages = [("torch", "2.0"), ("torch", "2.0+cpu"), ("timm", "1.0"), ("timm", "1.1")]
    server = Mirror([uv_wheel, *(wheel(*package) for package in packages)])
    proxy = {"Enabled": True, "Type": "HttpProxy", "Host": "127.0.0.1", "Port": server.server_port}
    for name, value in {**proxy, "User": USER, "Password": PASSWORD}.items():
        QgsSettings().setValue(f"proxy/proxy{name}", value)
    for name in ("UV_CACHE_DIR", "UV_DEFAULT_INDEX", "UV_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIP_INDEX_URL", INDEX)
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    yield server
    QgsSettings().remove("proxy")
    server.shutdown()
    server.server_close()


class Newcomer:
    """An analyst with no engine yet."""

    def __init__(self, analyst, recipe):
        self.analyst, self.recipe, self.session = analyst, recipe, analyst.session
        self.panel = analyst.dock.model_bar.installer
        self.installation = module("installation").Installation.locate()
        self.said = []
        self.session.said.connect(lambda message, _: self.said.append(message))

    def start(self):
        self.analyst.qtbot.waitUntil(self.panel.install.isEnabled)
        self.analyst.click(self.panel.install)

    def wait(self):
        self.analyst.qtbot.waitUntil(lambda: self.panel.task is None, timeout=60_000)
        self.analyst.wait()
        return self.panel.text.text()

    def install(self):
        self.start()
        return self.wait()

    def restart(self):
        self.session.configure(type(self.session.settings).load())

    def version_of(self, name):
        code = f"import {name}; print({name}.__version__, end='')"
        return subprocess.check_output([self.session.settings.python, "-c", code], text=True)


@pytest.fixture
def computer(package, tmp_path, monkeypatch):
    """A folder of programs that is the whole PATH, and a recipe of two packages."""
    recipe, programs = tmp_path / "recipe", tmp_path / "programs"
    for folder in (recipe, programs):
        folder.mkdir()
    (programs / "python3").symlink_to(sys.executable)
    (programs / "openssl").symlink_to(shutil.which("openssl"))
    (recipe / "requirements.txt").write_text("torch\ntimm\n")
    (recipe / "pins.txt").write_text("torch==2.0\ntimm==1.0\n")
    (recipe / "proof.py").write_text(SMALL_PROOF)
    for name in ("installation", "install.installer"):
        monkeypatch.setattr(module(name), "RECIPE", recipe)
    monkeypatch.setattr(module("install.installer"), "PROOF", [recipe / "proof.py"])
    monkeypatch.setattr(module("install.builds"), "WITHOUT_CUDA", (1e8, 2e8))
    monkeypatch.setattr(module("install.builds"), "WITH_CUDA", (3e8, 4e8))
    monkeypatch.setenv("LANDLORE_ENGINE_HOME", str(tmp_path / "my disk"))
    monkeypatch.setenv("PATH", str(programs))
    return tmp_path


@pytest.fixture
def newcomer(mirror, computer, qtbot, package):
    QgsSettings().remove("landlore")
    desktop = Desktop()
    analyst = Analyst(qtbot, desktop, package.classFactory(desktop))
    yield Newcomer(analyst, computer / "recipe")
    if analyst.plugin.dock is not None:
        analyst.plugin.unload()
    desktop.window.close()
    desktop.window.deleteLater()


@pytest.fixture
def online(newcomer, mirror, tmp_path, monkeypatch):
    """One who reaches PyTorch's server, under their company's root certificate."""
    monkeypatch.setenv("SSL_CERT_FILE", str(mirror.stand_in_for_pytorch(tmp_path)))
    return newcomer


def test_one_click_installs_and_a_plugin_update_replaces_only_what_changed(online, mirror):
    online.analyst.qtbot.waitUntil(online.panel.install.isEnabled)
    assert "about 0.1 GB and takes 0.2 GB" in online.panel.text.text()
    assert not mirror.served
    online.install()
    assert online.said[0] == "The engine is installed, and uses the CPU."
    assert online.panel.isHidden()
    assert (online.version_of("torch"), online.version_of("timm")) == ("2.0+cpu", "1.0")
    assert not online.installation.cache.exists()

    (online.recipe / "pins.txt").write_text("torch==2.0\ntimm==1.1\n")
    online.restart()
    assert not online.session.can_run
    assert online.panel.install.text() == "Update engine"
    unchanged = next(online.installation.environment.rglob("torch.py"))
    os.utime(unchanged, (0, 0))
    online.install()
    assert online.version_of("timm") == "1.1"
    assert unchanged.stat().st_mtime == 0


def test_an_untrusted_server_is_passed_over_and_a_larger_download_is_asked_about(
    newcomer, mirror, tmp_path, monkeypatch
):
    mirror.stand_in_for_pytorch(tmp_path)
    monkeypatch.setenv("UV_INSECURE_HOST", PYTORCH)
    assert "about 0.3 GB and takes 0.4 GB" in newcomer.install()
    assert "UnknownIssuer" in newcomer.panel.log.toPlainText()
    assert not newcomer.installation.environment.exists()
    newcomer.install()
    assert newcomer.version_of("torch") == "2.0"


def start_and_stall(newcomer, mirror):
    mirror.stalled = wheel("timm", "1.0")[0]
    newcomer.start()
    newcomer.analyst.qtbot.waitUntil(lambda: mirror.stalled in mirror.served, timeout=30_000)
    (uv,) = (child for child in psutil.Process().children() if child.name() == "uv")
    mirror.stalled = None
    return uv


def test_clicking_again_repairs_a_cancelled_or_failed_install(online, mirror):
    uv = start_and_stall(online, mirror)
    online.analyst.click(online.panel.cancel)
    assert online.wait().startswith("Cancelled")
    assert not uv.is_running()

    (online.recipe / "proof.py").write_text("raise OSError('[WinError 126] c10.dll')")
    assert "Visual C++" in online.install()
    assert online.installation.python.exists()
    online.restart()
    assert not online.session.can_run

    (online.recipe / "proof.py").write_text(SMALL_PROOF)
    shutil.rmtree(next(online.installation.environment.rglob("timm-1.0.dist-info")))
    online.install()
    assert online.version_of("timm") == "1.0"


def test_unloading_the_plugin_ends_the_install(online, mirror, qtbot):
    uv = start_and_stall(online, mirror)
    online.analyst.plugin.unload()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    qtbot.waitUntil(lambda: not (online.installation.root / "install.lock").exists())
    assert not uv.is_running()


def test_what_stands_in_the_way_is_named(newcomer, mirror, uv_wheel, computer, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(1e8))
        assert "needs 0.2 GB" in newcomer.install()
    assert not mirror.served

    lock = QLockFile(str(newcomer.installation.root / "install.lock"))
    lock.lock()
    assert "Another QGIS window" in newcomer.install()
    lock.unlock()

    mirror.files[uv_wheel[0]] = b"<html>Sign in to the guest network</html>"
    assert "wrong checksum" in newcomer.install()
    assert not list(newcomer.installation.root.glob("uv*"))
    del mirror.files[uv_wheel[0]]
    assert "Cannot download from index.invalid" in newcomer.install()

    mirror.files.update([uv_wheel])
    (computer / "programs" / "python3").unlink()
    assert "has no Python 3.11" in newcomer.install()

    newcomer.analyst.click(newcomer.panel.diagnostics)
    copied = QApplication.clipboard().text()
    assert f"Proxy: http://***@127.0.0.1:{mirror.server_port}" in copied
    assert "No interpreter found" in copied
    assert "w0rd" not in copied + newcomer.installation.log.read_text()


def test_a_python_of_ones_own_needs_no_install(newcomer, computer):
    newcomer.analyst.click(newcomer.panel.own)
    dialog, own = newcomer.analyst.dialog(), str(computer / "their python")
    dialog.python.lineEdit().setText(f'"{own}"')
    dialog.accept()
    newcomer.restart()
    assert newcomer.session.settings.python == own
    assert newcomer.panel.isHidden()

    newcomer.analyst.click(newcomer.analyst.dock.model_bar.settings)
    dialog = newcomer.analyst.dialog()
    dialog.private.click()
    dialog.install.click()
    assert not newcomer.session.settings.python
    assert newcomer.panel.install.isVisible()


@pytest.mark.parametrize(
    ("answer", "backend"),
    [
        ("12.0, 580.65", "cu128"),
        ("6.1, 580.65", "cu126"),
        ("8.6, 470.10", None),
        ("NVIDIA-SMI has failed", None),
    ],
)
def test_the_build_suits_the_card_and_its_driver(computer, answer, backend):
    program = computer / "programs" / "nvidia-smi"
    program.write_text(f"#!/bin/sh\necho '{answer}'")
    program.chmod(0o700)
    build = module("install.builds").gpu_build()
    assert (build and build.backend) == backend


@pytest.mark.parametrize(
    ("name", "machine", "kernel", "system"),
    [
        ("Windows", "ARM64", "10.0", "windows-x86_64"),
        ("Darwin", "x86_64", "RELEASE_ARM64_T6000", "macos-aarch64"),
        ("Linux", "aarch64", "SMP", "linux-aarch64"),
    ],
)
def test_other_systems_take_the_small_torch_from_the_index(
    package, monkeypatch, name, machine, kernel, system
):
    for function, value in (("system", name), ("machine", machine), ("version", kernel)):
        monkeypatch.setattr(platform, function, lambda value=value: value)
    builds = module("install.builds")
    assert builds.system() == system
    assert system in module("install.uv").WHEELS
    assert builds.plain_build() == builds.FROM_INDEX
    assert not builds.FROM_INDEX.cuda


def test_pips_index_is_honoured(package, tmp_path, monkeypatch):
    for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "pip.conf").write_text(f"[global]\nindex-url = {INDEX}/100%25/")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.fspath(tmp_path / "pip.conf"))
    assert module("install.index").package_index() == f"{INDEX}/100%25"


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a CUDA device that fails")
def test_the_proof_takes_only_a_device_that_computes(monkeypatch):
    broken = Device("cuda", "Broken GPU", torch.float32)
    monkeypatch.setattr(proof, "accelerators", lambda: [broken])
    found = proof.findings()
    assert "gpu" not in found
    assert found["gpu_fault"].startswith("Broken GPU: ")
    monkeypatch.setattr(proof, "accelerators", lambda: [Device("cpu", "Sound", torch.float32)])
    assert proof.findings()["gpu"] == "Sound"
