"""An XYZ, WMS and WMTS server on loopback, which shows one generated landscape."""

import base64
import io
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import PIL.Image

from landscapes import AERIAL, generate

ZOOM, COLUMN, ROW = 18, 131_080, 131_060  # near the equator, where a unit is a metre
HALF_WORLD = 20037508.342789244
PIXEL = 2 * HALF_WORLD / 256 / 2**ZOOM
WEST, NORTH = COLUMN * 256 * PIXEL - HALF_WORLD, HALF_WORLD - ROW * 256 * PIXEL
USER, PASSWORD = "analyst", "open-sesame"
CAPABILITIES = """<WMS_Capabilities version="1.3.0" xmlns="http://www.opengis.net/wms"
xmlns:xlink="http://www.w3.org/1999/xlink"><Capability><Request><GetMap><Format>image/png</Format>
<DCPType><HTTP><Get><OnlineResource xlink:href="{url}/wms?"/></Get></HTTP></DCPType>
</GetMap></Request><Layer><Name>land</Name><CRS>EPSG:3857</CRS>
<BoundingBox CRS="EPSG:3857" minx="0" miny="0" maxx="9000" maxy="9000"/></Layer>
</Capability></WMS_Capabilities>"""
TILE_MATRIX = f"""<Capabilities version="1.0.0" xmlns="http://www.opengis.net/wmts/1.0"
xmlns:ows="http://www.opengis.net/ows/1.1"><Contents><Layer><ows:Identifier>land</ows:Identifier>
<ows:BoundingBox crs="EPSG:3857"><ows:LowerCorner>0 0</ows:LowerCorner>
<ows:UpperCorner>9000 9000</ows:UpperCorner></ows:BoundingBox>
<Style><ows:Identifier>plain</ows:Identifier></Style><Format>image/png</Format>
<TileMatrixSetLink><TileMatrixSet>web</TileMatrixSet></TileMatrixSetLink>
<ResourceURL format="image/png" resourceType="tile"
template="URL/{{TileMatrix}}/{{TileCol}}/{{TileRow}}"/></Layer>
<TileMatrixSet><ows:Identifier>web</ows:Identifier><ows:SupportedCRS>EPSG:3857</ows:SupportedCRS>
<TileMatrix><ows:Identifier>{ZOOM}</ows:Identifier>
<ScaleDenominator>{PIXEL / 0.00028}</ScaleDenominator>
<TopLeftCorner>{-HALF_WORLD} {HALF_WORLD}</TopLeftCorner><TileWidth>256</TileWidth>
<TileHeight>256</TileHeight><MatrixWidth>{2**ZOOM}</MatrixWidth>
<MatrixHeight>{2**ZOOM}</MatrixHeight></TileMatrix></TileMatrixSet></Contents></Capabilities>"""


class TileServer(ThreadingHTTPServer):
    """Two tiles of imagery. East of them is a white tile, and south of them grey ones."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.landscape = generate(AERIAL, "uint8", (256, 512), PIXEL, (WEST, NORTH))
        pixels = np.zeros((512, 768, 4), np.uint8)
        pixels[:256], pixels[256:, :512] = 255, (200, 200, 190, 255)
        pixels[:256, :512, :3] = self.landscape.values.transpose(1, 2, 0)
        self.picture, self.url = PIL.Image.fromarray(pixels), f"http://127.0.0.1:{self.server_port}"
        self.failing = False
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def source(self, kind):
        login = f"username={USER}&password={PASSWORD}"
        if kind == "wms":
            return f"crs=EPSG:3857&format=image/png&layers=land&styles&url={self.url}/wms&{login}"
        if kind == "wmts":
            layer = "crs=EPSG:3857&format=image/png&layers=land&styles=plain&tileMatrixSet=web"
            return f"{layer}&url={self.url}/WMTSCapabilities.xml&{login}"
        return f"type=xyz&url={self.url}/%7Bz%7D/%7Bx%7D/%7By%7D&zmin={ZOOM}&zmax={ZOOM}&{login}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        query = {key.lower(): value for key, value in parse_qsl(urlsplit(self.path).query)}
        if self.headers["Authorization"] != f"Basic {login}":
            self.send_error(403)
        elif "WMTSCapabilities" in self.path:
            self._send("text/xml", TILE_MATRIX.replace("URL/", f"{self.server.url}/").encode())
        elif query.get("request") == "GetCapabilities":
            self._send("text/xml", CAPABILITIES.format(url=self.server.url).encode())
        elif query:
            west, south, east, north = map(float, query["bbox"].split(","))
            box = np.array([west - WEST, NORTH - north, east - WEST, NORTH - south]) / PIXEL
            self._show(box.tolist(), (int(query["width"]), int(query["height"])))
        else:
            _, column, row = map(int, self.path.strip("/").split("/"))
            left, top = 256 * (column - COLUMN), 256 * (row - ROW)
            if self.server.failing and left:
                self.send_error(503)
            elif 0 <= left < 768 and 0 <= top < 512:
                self._show((left, top, left + 256, top + 256), (256, 256))
            else:
                self.send_error(404)

    def _show(self, box, size):
        content = io.BytesIO()
        self.server.picture.transform(size, PIL.Image.Transform.EXTENT, box).save(content, "PNG")
        self._send("image/png", content.getvalue())

    def _send(self, kind, content):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
