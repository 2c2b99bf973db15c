"""Fetching uv, and keeping it inside the engine's folder."""

from __future__ import annotations

import hashlib
import html
import io
import re
import zipfile
from pathlib import Path
from urllib.parse import urljoin

from qgis.core import QgsBlockingNetworkRequest, QgsFeedback, QgsNetworkAccessManager
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtNetwork import QNetworkRequest

from ...bundled.landlore.errors import Cancelled
from ...bundled.landlore.language import tr
from ..environment import engine_environment
from ..installation import WINDOWS, Installation
from ..process import EngineError
from ..proxy import direct_addresses, proxy_for
from .builds import system
from .index import package_index, pip_setting

VERSION = "0.14.0"
# For each system on which PyTorch runs, the tag of uv's wheel and its checksum.
WHEELS = {
    "linux-x86_64": (
        "manylinux_2_17_x86_64",
        "sha256:db600d1278ae358b79cad74f956e1e147a9d234303dbf67c2749bb9f0446bb66",
    ),
    "linux-aarch64": (
        "manylinux_2_17_aarch64",
        "sha256:8e0f49f43a6b8dffa1101e53543e751f8ef2b89e2554b820dfd556bc4a4ae3c3",
    ),
    "macos-aarch64": (
        "macosx_11_0_arm64",
        "sha256:facb765f1064d5831935155ff350e181a691aeb57671edac3df03e4fc19c43ee",
    ),
    "windows-x86_64": (
        "win_amd64",
        "sha256:bf2aa77b0798ddc74520593c4a89f37deca603761eec08a792587a934f42ecb3",
    ),
}
PROGRAM = "uv.exe" if WINDOWS else "uv"
# Any other could turn TLS checks off, or send packages to another Python.
HONOURED = re.compile(r"UV_(CACHE_DIR|HTTP_\w+|CONCURRENT_\w+|PYTHON_INSTALL_MIRROR)")
SECONDS_OF_SILENCE = 180  # a mirror may fetch a whole wheel before it answers


def obtain_uv(installation: Installation, feedback: QgsFeedback) -> Path:
    program = installation.root / f"uv-{VERSION}" / PROGRAM
    if program.is_file():
        return program
    tag, checksum = WHEELS[system()]
    page = f"{package_index()}/uv/"
    links = re.findall(r"""href=["']([^"'#]+)""", _get(page, feedback).decode(errors="replace"))
    link = next((url for url in links if f"uv-{VERSION}-" in url and tag in url), None)
    if link is None:
        raise EngineError(
            tr(
                "The package index at {page} lacks uv {version}. Ask its keeper to add it.",
                page=page,
                version=VERSION,
            )
        )
    wheel = _get(urljoin(page, html.unescape(link)), feedback)
    if f"sha256:{hashlib.sha256(wheel).hexdigest()}" != checksum:
        raise EngineError(
            tr(
                "The download of uv has the wrong checksum, so it was not run. Something on the "
                "network changed it; try again, or on another network."
            )
        )
    program.parent.mkdir(exist_ok=True)
    partial = program.with_suffix(".partial")
    with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
        partial.write_bytes(archive.read(f"uv-{VERSION}.data/scripts/{PROGRAM}"))
    partial.chmod(0o700)
    return partial.replace(program)


def uv_environment(installation: Installation) -> dict[str, str]:
    inherited = {
        name: value
        for name, value in engine_environment(str(installation.python)).items()
        if not name.startswith(("UV_", "CONDA_")) or HONOURED.fullmatch(name)
    }
    if Path(certificates := pip_setting("cert")).is_file():
        inherited.setdefault("SSL_CERT_FILE", certificates)
    return {
        "UV_CACHE_DIR": str(installation.cache),
        "UV_HTTP_TIMEOUT": str(SECONDS_OF_SILENCE),
        **inherited,
        "UV_DEFAULT_INDEX": package_index(),
        "UV_PYTHON_INSTALL_DIR": str(installation.root / "python"),
        "UV_NO_CONFIG": "1",
        "UV_SYSTEM_CERTS": "1",
        "UV_NO_WRAP": "1",
        "NO_COLOR": "1",
    }


def _get(url: str, feedback: QgsFeedback) -> bytes:
    manager = QgsNetworkAccessManager.instance()  # this thread's own
    manager.setFallbackProxyAndExcludes(proxy_for(url), manager.excludeList(), direct_addresses())
    request = QgsBlockingNetworkRequest()
    failure = request.get(QNetworkRequest(QUrl(url)), True, feedback)
    if feedback.isCanceled():
        raise Cancelled
    if failure != QgsBlockingNetworkRequest.ErrorCode.NoError:
        raise EngineError(
            tr(
                "Cannot download from {host}: {cause}. Check the connection, and the proxy under "
                "Settings > Options > Network.",
                host=QUrl(url).host(),
                cause=request.errorMessage(),
            )
        )
    return bytes(request.reply().content())
