import ast
import configparser
import shutil
import subprocess
import sys
import zipfile

import landlore
from environment import ROOT
from package import stage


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
    assert set(imports("plugin")) - sys.stdlib_module_names == {"qgis", "osgeo"}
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
