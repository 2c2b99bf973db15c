"""QGIS's proxy, for its own requests and for other programs.

It is read from the settings each time: a background thread's network manager misses changes.
"""

from __future__ import annotations

import os
from urllib.parse import quote

from qgis.core import QgsApplication, QgsSettings
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtNetwork import QNetworkProxy, QNetworkProxyFactory, QNetworkProxyQuery

PYPI = "https://pypi.org/simple"
SCHEMES = {
    QNetworkProxy.ProxyType.HttpProxy: "http",
    QNetworkProxy.ProxyType.Socks5Proxy: "socks5h",
}


def _setting(name: str) -> str:
    return QgsSettings().value(f"proxy/{name}", "", type=str)


def _enabled() -> bool:
    return QgsSettings().value("proxy/proxyEnabled", False, type=bool)


def direct_addresses() -> list[str]:
    return [url for url in QgsSettings().value("proxy/noProxyUrls", [], type=list) if url]


def proxy_for(url: str) -> QNetworkProxy:
    """The one in QGIS's options, or else the system's."""
    kind = _setting("proxyType")
    if not _enabled() or kind == "DefaultProxy" or not _setting("proxyHost"):
        return QNetworkProxyFactory.systemProxyForQuery(QNetworkProxyQuery(QUrl(url)))[0]
    kinds, port = QNetworkProxy.ProxyType, _setting("proxyPort")
    proxy = QNetworkProxy(
        kinds.Socks5Proxy if kind == "Socks5Proxy" else kinds.HttpProxy,
        _setting("proxyHost"),
        int(port) if port.isdecimal() else 0,
        _setting("proxyUser"),
        _setting("proxyPassword"),
    )
    if stored_login := _setting("authcfg"):
        proxy = QgsApplication.authManager().updateNetworkProxy(proxy, stored_login)[1]
    return proxy


def proxy_variables() -> dict[str, str]:
    """None unless QGIS has a proxy, so that those which the user has set stay in force."""
    proxy = proxy_for(PYPI) if _enabled() else QNetworkProxy()
    if proxy.type() not in SCHEMES:
        return {}
    login = ":".join(quote(part, safe="") for part in (proxy.user(), proxy.password()))
    host = proxy.hostName() + (f":{proxy.port()}" if proxy.port() else "")
    address = f"{SCHEMES[proxy.type()]}://{f'{login}@' if proxy.user() else ''}{host}"
    direct = [QUrl.fromUserInput(url).host() for url in direct_addresses()]
    variables = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), address)
    variables["NO_PROXY"] = ",".join(direct)
    if os.name != "nt":  # where names have a case, programs differ in which they read first
        variables.update({name.lower(): value for name, value in variables.items()})
    return variables
