"""From a failed step's output to what the user can do about it."""

from __future__ import annotations

import re
from pathlib import Path

from ...bundled.landlore.language import tr


def advice(output: str, root: Path) -> str:
    remedies = {
        r"No space left|not enough space|quota exceeded": tr(
            "The disk is full. Make room for '{folder}', and try again.", folder=root
        ),
        r"certificate|UnknownIssuer": tr(
            "A server's certificate is not trusted. If your organisation inspects traffic, add its "
            "root certificate to the system's, or name it in SSL_CERT_FILE."
        ),
        r"WinError (126|1114)|DLL load failed": tr(
            "PyTorch's libraries did not load. Install the Microsoft Visual C++ Redistributable "
            "(x64), and try again."
        ),
        r"is denied|Permission denied|policy|virus|used by another process": tr(
            "Files in '{folder}' are blocked. Close other QGIS windows, or have that folder "
            "allowed in your antivirus or AppLocker.",
            folder=root,
        ),
        r"Failed to (fetch|download)|timed out|tunnel error": tr(
            "A download failed. Check the connection, and the proxy under Settings > Options > "
            "Network. What has been downloaded is kept for the next try."
        ),
        r"No interpreter found": tr(
            "Python could not be downloaded, and this computer has no Python 3.11 "
            "to 3.14. Install one, or check the proxy, and try again."
        ),
        r"No solution found": tr(
            "The package index lacks a package for this computer. The log names it."
        ),
    }
    known = (text for sign, text in remedies.items() if re.search(sign, output, re.IGNORECASE))
    last_line = output.rpartition("\n")[2].strip()
    return next(known, tr("The install failed: {cause}", cause=last_line))
