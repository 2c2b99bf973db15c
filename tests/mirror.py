"""A package index on loopback, reached as a company's would be: through a proxy with a login."""

import base64
import io
import ssl
import subprocess
import threading
import zipfile
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

INDEX = "http://index.invalid/simple"
PYTORCH = "download.pytorch.org"
USER, PASSWORD = "ana lyst", "p@ss/w0rd"


def wheel(name, version):
    """The file name and bytes of a package that holds nothing but its version."""
    content, info = io.BytesIO(), f"{name}-{version}.dist-info"
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(f"{name}.py", f"__version__ = '{version}'")
        archive.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"
        )
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        archive.writestr(f"{info}/RECORD", "")
    return f"{name}-{version}-py3-none-any.whl", content.getvalue()


class Mirror(ThreadingHTTPServer):
    """It forwards nothing, so no real server can be reached through it."""

    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.served, self.refused = dict(files), [], set()
        self.tls = self.stalled = None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stand_in_for_pytorch(self, folder):
        """Answer for PyTorch's server too. Gives the root certificate that vouches for it."""
        root, own = folder / "root.pem", folder / "own.pem"
        new = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
        for file, more in (
            (root, []),
            (own, ["-CA", root, "-CAkey", f"{root}.key", "-addext", "basicConstraints=CA:FALSE"]),
        ):
            names = ["-subj", f"/CN={file.stem}", "-addext", f"subjectAltName=DNS:{PYTORCH}"]
            files = ["-out", file, "-keyout", f"{file}.key"]
            subprocess.run([*new, *names, *files, *more], check=True, capture_output=True)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(own, f"{own}.key")
        return root

    def handle_error(self, request, address):
        """A cancelled client hangs up."""


class Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        if self.server.tls and self.path == f"{PYTORCH}:443":
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            with self.server.tls.wrap_socket(self.connection, server_side=True) as tunnel:
                Handler(tunnel, self.client_address, self.server)
        else:
            self.server.refused.add(self.path)
            self.answer(HTTPStatus.FORBIDDEN)

    def do_HEAD(self):
        self.answer(HTTPStatus.METHOD_NOT_ALLOWED)

    def do_GET(self):
        login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        name, files = urlsplit(self.path).path.strip("/").rpartition("/")[2], self.server.files
        at_pytorch = isinstance(self.connection, ssl.SSLSocket)  # only it has builds like +cpu
        listed = (file for file in files if f"{name}-" in file and ("+" in file) == at_pytorch)
        links = [f'<a href="../../{file}">{file}</a>' for file in listed]
        if not at_pytorch and self.headers["Proxy-Authorization"] != f"Basic {login}":
            self.answer(HTTPStatus.PROXY_AUTHENTICATION_REQUIRED)
        elif name in files:
            self.server.served.append(name)
            if name == self.server.stalled:
                self.rfile.read()  # until the client hangs up
            self.answer(HTTPStatus.OK, files[name])
        else:
            self.answer(HTTPStatus.OK if links else HTTPStatus.NOT_FOUND, "".join(links).encode())

    def answer(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            self.send_header("Proxy-Authenticate", 'Basic realm="mirror"')
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        """Quiet."""
