"""Sentinel-2 and Landsat products: folders whose file names tell the bands."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..names import natural_key

SENTINEL_2 = {
    **{"B1": "coastal", "B2": "blue", "B3": "green", "B4": "red", "B5": "edge1", "B6": "edge2"},
    **{"B7": "edge3", "B8": "nir", "B8A": "nir2", "B9": "vapour", "B10": "cirrus"},
    **{"B11": "swir1", "B12": "swir2"},
}
LANDSAT_8 = {
    **{"B1": "coastal", "B2": "blue", "B3": "green", "B4": "red", "B5": "nir", "B6": "swir1"},
    **{"B7": "swir2", "B8": "pan", "B9": "cirrus", "B10": "thermal", "B11": "thermal2"},
}
LANDSAT_4 = {
    **{"B1": "blue", "B2": "green", "B3": "red", "B4": "nir", "B5": "swir1", "B6": "thermal"},
    **{"B7": "swir2", "B8": "pan"},
}
# By the name of a band's file, or of its folder.
SENSORS = (
    (r"L[COT]0?[89][_\d]", LANDSAT_8),
    (r"L[TE]0?[457][_\d]", LANDSAT_4),
    (r"T\d\d[A-Z]{3}_\d{8}|S2[A-D]_|.*SENTINEL-?2", SENTINEL_2),
)
FILE_NAME = re.compile(
    r"(?:(?P<product>.+?)[_.])??(?:S[RT]_)?(?P<band>B\d\d?|B8A|SCL|QA_PIXEL)"
    r"(?:_VCID_\d)?(?:_(?P<metres>\d+)M)?(?:_\(RAW\))?"
)
MASKS = ("SCL", "QA_PIXEL")
LEAST_BANDS = 3
SAFE_DEPTH = 5  # from a band's file up to its product's metadata


class Member(NamedTuple):
    path: Path
    product: str
    band: str
    metres: int

    @classmethod
    def of(cls, path: Path) -> "Member | None":
        named = FILE_NAME.fullmatch(path.stem.upper())
        if named is None or re.search("^MSK_|_GM_", path.name):  # masks for each band
            return None
        product = path.stem[: len(named["product"] or "")]
        return cls(path, product, named["band"], int(named["metres"] or 0))

    @property
    def folder(self) -> Path:
        """Level 2A has a subfolder for each resolution."""
        parent = self.path.parent
        return parent.parent if re.fullmatch(r"R\d\dm", parent.name) else parent

    @property
    def meanings(self) -> dict[str, str]:
        for name in (self.product, self.folder.name):
            for pattern, meanings in SENSORS:
                if re.match(pattern, name.upper()):
                    return meanings
        return {}

    @property
    def meaning(self) -> str:
        return self.meanings.get(self.band.replace("B0", "B"), "")


class Product(NamedTuple):
    path: Path  # it names this product alone; nothing need lie there
    bands: list[str]

    @property
    def stem(self) -> str:
        return self.path.resolve().name


def products_among(files: Iterable[Path]) -> list[Product]:
    """Each with the finest file of every band but the panchromatic one."""
    groups: dict[tuple[Path, str], dict[str, Member]] = {}
    for member in sorted(filter(None, map(Member.of, files)), key=lambda own: own.metres):
        if member.band not in MASKS and member.meaning != "pan":
            groups.setdefault((member.folder, member.product), {}).setdefault(member.band, member)
    return [
        Product(folder / name, [str(bands[band].path) for band in sorted(bands, key=natural_key)])
        for (folder, name), bands in sorted(groups.items())
        # Tiles may be called B1, B2 and B3 too.
        if len(bands) >= LEAST_BANDS and ("B8A" in bands or next(iter(bands.values())).meanings)
    ]


def band_names(paths: Sequence[str], descriptions: Sequence[str | None]) -> list[str | None]:
    """For files of one band each: as "B02 blue", as they describe it, or by how they differ."""
    if all(members := [Member.of(Path(path)) for path in paths]):
        return [f"{own.band} {own.meaning}".strip() for own in members if own]
    if all(descriptions) and len(set(descriptions)) == len(paths):
        return list(descriptions)
    stems = [re.sub(r"_\d+m$", "", Path(path).stem).split("_") for path in paths]
    shared = set.intersection(*map(set, stems))
    return [" ".join(word for word in stem if word not in shared) or None for stem in stems]


def belongs_with(path: str, band: str) -> bool:
    """Whether a file is of the same product as a band, or may be."""
    member = Member.of(Path(band))
    return member is None or Path(path).stem.startswith(member.product)


def is_product_band(path: str) -> bool:
    member = Member.of(Path(path))
    return bool(member and member.meaning)


def mask_kind(path: str) -> str | None:
    member = Member.of(Path(path))
    return member.band.lower() if member and member.band in MASKS else None


def mask_beside(band: str, suffixes: Iterable[str]) -> str | None:
    member = Member.of(Path(band))
    if member is None or not member.folder.is_dir():
        return None
    near = [*member.folder.iterdir(), *member.folder.glob("R??m/*")]
    others = filter(None, (Member.of(path) for path in near if path.suffix.lower() in suffixes))
    masks = [own for own in others if own.band in MASKS and own.product in (member.product, "")]
    return str(min(masks, key=lambda own: own.metres).path) if masks else None


def declared_offset(band: str) -> float | None:
    """The offset in a Sentinel-2 product's metadata, of which its own band files say nothing."""
    path = Path(band).absolute()
    for folder in path.parents[:SAFE_DEPTH] if path.suffix.lower() == ".jp2" else ():
        for metadata in (folder / f"MTD_MSI{level}.xml" for level in ("L2A", "L1C")):
            if metadata.is_file():
                found = re.search(rb"_ADD_OFFSET band_id[^>]*>\s*(-?\d+)", metadata.read_bytes())
                return float(found[1]) if found else None
    return None
