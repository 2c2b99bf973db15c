import ast
import configparser
import json
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import PurePosixPath

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import landlore
from environment import ROOT
from package import PLUGIN, REQUIREMENTS, build, stage
from pins import PINS

# The repository also needs author, email, tracker and repository, which the publisher fills in.
METADATA = ("name", "description", "version", "qgisMinimumVersion", "about", "changelog")
SKIPPABLE = {"B404", "B603"}  # those that we use, of the rules that the repository lets one waive


def imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_the_engine_imports_no_qt():
    assert not set(imports("core")) & {"qgis", "PyQt5", "PyQt6", "osgeo"}


def test_the_plugin_needs_only_what_qgis_ships(tmp_path):
    assert set(imports("plugin")) - sys.stdlib_module_names == {"qgis", "osgeo", "numpy"}
    stage(tmp_path)
    code = "import sys, landlore_qgis.plugin, landlore_qgis.dock.dock; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert not set(loaded) & {"torch", "rasterio", "geopandas", "pydantic"}


def test_the_plugin_and_the_engine_have_one_version(tmp_path):
    folder = stage(tmp_path)
    metadata = configparser.ConfigParser()
    metadata.read(folder / "metadata.txt")
    assert metadata["general"]["version"] == landlore.__version__
    assert (folder / metadata["general"]["icon"]).is_file()


def test_the_wheel_holds_the_whole_engine(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "core", source / "core")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--no-index", "--wheel-dir", tmp_path, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {
            name.removeprefix("landlore/") for name in wheel.namelist() if name.endswith(".py")
        }
    assert packed == {
        p.relative_to(ROOT / "core").as_posix() for p in (ROOT / "core").rglob("*.py")
    }


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return build(tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def unpacked(archive):
    shutil.unpack_archive(archive, archive.parent / "unpacked")
    return archive.parent / "unpacked"


def test_the_zip_meets_the_plugin_repositorys_rules(archive, unpacked):
    assert archive.stat().st_size <= 25_000_000
    with zipfile.ZipFile(archive) as zipped:
        files = [entry for entry in zipped.infolist() if not entry.is_dir()]
    for entry in files:
        path = PurePosixPath(entry.filename)
        assert path.parts[0] == PLUGIN
        assert not re.search(r"\.\.|\.pyc|/\.|__pycache__|__MACOSX", entry.filename)
        assert path.suffix not in (".exe", ".dll", ".so", ".dylib", ".bat", ".sh", ".ps1", ".cmd")
        assert not entry.external_attr >> 16 & 0o111
    for name in ("__init__.py", "LICENSE"):
        assert (unpacked / PLUGIN / name).is_file()
    parser = configparser.ConfigParser()
    parser.optionxform = str
    parser.read(unpacked / PLUGIN / "metadata.txt", encoding="utf-8")
    metadata = dict(parser["general"])
    assert all(metadata[name] for name in METADATA)
    assert metadata["version"] in metadata["changelog"]
    assert "PyTorch" in metadata["about"]


def scan(unpacked, *command):
    """The repository counts findings, and ignores the exit status."""
    done = subprocess.run([sys.executable, "-m", *command], cwd=unpacked, capture_output=True)
    return json.loads(done.stdout)


def test_bandit_finds_nothing_in_the_zip(unpacked):
    """All its rules, of which the repository runs most."""
    report = scan(unpacked, "bandit", "-r", ".", "-f", "json", "--quiet")
    assert report["metrics"]["_totals"]["loc"] > 10_000
    assert not report["errors"]
    assert not [(r["filename"], r["line_number"], r["test_id"]) for r in report["results"]]
    sources = "".join(path.read_text(encoding="utf-8") for path in unpacked.rglob("*.py"))
    assert set(re.findall(r"# *nosec *(.*)", sources)) <= SKIPPABLE


def test_detect_secrets_finds_nothing_in_the_zip(unpacked):
    options = ("--all-files", "--no-verify", "--exclude-files", r"metadata\.txt")
    assert not scan(unpacked, "detect_secrets", "scan", *options, ".")["results"]


def test_the_zip_installs_the_projects_dependencies_at_pinned_versions(unpacked):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = project["dependencies"] + project["optional-dependencies"]["cluster"]
    assert (unpacked / PLUGIN / REQUIREMENTS).read_text().splitlines() == declared
    pins = [Requirement(line) for line in PINS.read_text().splitlines()[1:]]
    for needed in map(Requirement, declared):
        own = [pin for pin in pins if pin.name == canonicalize_name(needed.name)]
        versions = [str(pin.specifier).removeprefix("==") for pin in own]
        assert versions, f"{needed.name} has no pin: run scripts/pins.py"
        assert all(version in needed.specifier for version in versions)
