"""The table of readers. A file's suffix chooses the one that turns it into a shape."""

import pkgutil
from typing import NamedTuple

from neurocar_base.errors import InputError
from neurocar_env.tracks.importing.shapes import Shape, TrackFile


class Format(NamedTuple):
    """A kind of track file: its reader, and the options that the reader takes."""

    reader: str  # `module:function`, from a `TrackFile` to a `Shape`; imported when needed
    options: tuple[str, ...] = ()  # those of `columns` and `loop` that it acts on


_TABLE = Format(f"{__package__}.stamped:read_text", ("columns",))

# Any other suffix is read as delimited text.
READERS: dict[str, Format] = {
    ".csv": _TABLE,
    ".npy": Format(f"{__package__}.npy:read_npy", ("columns",)),
    ".gpx": Format(f"{__package__}.gpx:read_gpx", ("loop",)),
    ".kml": Format(f"{__package__}.kml:read_kml", ("loop",)),
    ".svg": Format(f"{__package__}.svg:read_svg", ("loop",)),
    **dict.fromkeys((".geojson", ".json"), Format(f"{__package__}.geojson:read_geojson", ("loop",))),
    **dict.fromkeys((".yaml", ".yml"), Format(f"{__package__}.images:read_map")),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp", ".pgm"), Format(f"{__package__}.images:read_painting")),
}

# Suffixes that cannot be read, and the advice for each.
_UNSUPPORTED = {
    ".xlsx .xls .ods .numbers": "a spreadsheet; save it as CSV",
    ".kmz": "a zipped KML file; unzip it, and give the doc.kml inside",
    ".zip .gz .7z .tar .svgz .npz": "an archive; unpack it",
    ".fit .tcx .vbo .nmea .rcz .ld": "a logger's own file; export it as GPX or CSV",
    ".osm .pbf .shp .gpkg": "map data; export it as GeoJSON",
    ".dxf .dwg .ai .eps .pdf": "a drawing; export it as SVG or PNG",
    ".gif .tif .tiff .webp .psd .xcf": "a picture; save it as PNG",
    ".xodr .xml .sdf .world .obj .fbx .dae .kn5": "a simulator's world; export its centre line as CSV",
    ".pkl .pickle .mat .h5 .parquet .bag": "a program's own data; save its points as CSV",
}


def read_shape(file: TrackFile) -> Shape:
    """Return the shape that a file holds."""
    suffix = file.path.suffix.lower()
    for suffixes, advice in _UNSUPPORTED.items():
        if suffix in suffixes.split():
            raise InputError(f"{file.path} cannot be read as a track: {suffix} is {advice}")
    reader, options = READERS.get(suffix, _TABLE)
    for option, value in (("columns", file.columns), ("loop", file.loop)):
        if value is not None and option not in options:
            raise InputError(f"track_{option} has no effect on a {suffix} file; leave it out")
    return pkgutil.resolve_name(reader)(file)
