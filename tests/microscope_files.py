"""Small files in microscopes' formats. Where a library has no writer, they are the least that it accepts."""

import struct
import zlib

import imagecodecs
import mrcfile
import numpy as np
import tifffile
import zarr

from edgewise.formats.images import gatan

SCENES = np.random.default_rng(0).integers(0, 4000, (2, 2, 3, 2, 12, 20), dtype=np.uint16)
"""With axes (scene, T, Z, C, Y, X). Pixels are 0.25 µm wide, planes 2 µm apart, and times 30 s."""
CHANNELS = ("DAPI", "GFP")


def _czi_segment(kind, body):
    return struct.pack("<16sqq", kind, len(body), len(body)) + body


def _czi_packed(tile, compression):
    if compression == 6:
        low_then_high = tile.reshape(-1, 1).view(np.uint8).T.tobytes()
        return b"\3\1\1" + imagecodecs.zstd_encode(low_then_high)
    encode = {0: bytes, 4: imagecodecs.jpegxr_encode, 5: imagecodecs.zstd_encode}[compression]
    return bytes(encode(tile))


def write_czi(path, scenes=SCENES, compression=0):
    """Write each plane as two tiles that overlap, and as a reduced one. A last axis of 3 is BGR."""
    body, entries, width = b"", [], scenes.shape[5]
    for place in np.ndindex(scenes.shape[:4]):
        for number, (left, right, step) in enumerate([(0, 12, 1), (9, width, 1), (0, width, 2)]):
            tile = np.ascontiguousarray(scenes[place][::step, left:right:step])
            sides = [
                ("X", left - 7 + 500 * place[0], right - left, tile.shape[1]),
                ("Y", 40, scenes.shape[4], len(tile)),
            ]
            sides += [(axis, start, 1, 1) for axis, start in zip("STZCM", (*place, number), strict=True)]
            kind = 4 if scenes.ndim == 7 else 1
            entry = struct.pack(
                "<2siqiiB5xi", b"DV", kind, 544 + len(body), 0, compression, step > 1, len(sides)
            )
            entry += b"".join(struct.pack("<4siifi", a.encode(), at, n, 0, kept) for a, at, n, kept in sides)
            data = _czi_packed(tile, compression)
            head = (struct.pack("<iiq", 0, 0, len(data)) + entry).ljust(256, b"\0")
            body += _czi_segment(b"ZISRAWSUBBLOCK", head + data)
            entries.append(entry)
    xml = b"""<ImageDocument><Metadata><Information><Image><Dimensions>
        <Channels><Channel Name="DAPI"/><Channel Name="GFP"/></Channels>
        <S><Scenes><Scene Index="0" Name="A1"/><Scene Index="1" Name="B2"/></Scenes></S>
        <T><Positions><Interval><Increment>30</Increment></Interval></Positions></T>
        </Dimensions></Image></Information><Scaling><Items>
        <Distance Id="X"><Value>2.5e-7</Value></Distance><Distance Id="Y"><Value>2.5e-7</Value></Distance>
        <Distance Id="Z"><Value>2e-6</Value></Distance></Items></Scaling></Metadata></ImageDocument>"""
    metadata = _czi_segment(b"ZISRAWMETADATA", struct.pack("<i252x", len(xml)) + xml)
    directory = _czi_segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries))
    header = struct.pack("<i48xqq", 1, 544 + len(body) + len(metadata), 544 + len(body)).ljust(512, b"\0")
    path.write_bytes(_czi_segment(b"ZISRAWFILE", header) + body + metadata + directory)


def _nd2_fields(fields):
    packed = b""
    for name, value in fields.items():
        kind = {bool: 1, int: 3, float: 6, str: 8, dict: 11}[type(value)]
        head = bytes([kind, len(name) + 1]) + f"{name}\0".encode("utf-16-le")
        if isinstance(value, dict):
            inner = _nd2_fields(value)
            packed += (
                head
                + struct.pack("<IQ", len(value), len(head) + 12 + len(inner))
                + inner
                + bytes(8 * len(value))
            )
        elif isinstance(value, str):
            packed += head + f"{value}\0".encode("utf-16-le")
        else:
            packed += head + struct.pack({1: "?", 3: "<I", 6: "<d"}[kind], value)
    return packed


def _nd2_chunk(name, data, room=0):
    name = name.ljust(room, b"\0")
    return struct.pack("<IIQ", 0x0ABECEDA, len(name), len(data)) + name + data


def write_nd2(path, scenes=SCENES, packed=False, acquired=None):
    """Write a time loop round the positions round a stack, stopped after `acquired` frames."""
    positions, times, depth, channels, height, width = scenes.shape
    frames = scenes.transpose(1, 0, 2, 4, 5, 3).reshape(-1, height, width, channels)[:acquired]
    loop = {"eType": 4, "uLoopPars": {"uiCount": depth, "dZStep": 2.0}}
    points = {f"i{n}": {"dPosName": name} for n, name in enumerate(["A1", "B2"][:positions])}
    loop = {"eType": 2, "uLoopPars": {"Points": points}, "ppNextLevelEx": {"i0": loop}}
    timing = {"uiCount": times, "dStart": 0.0, "dPeriod": 0.0, "dDuration": 0.0}
    loop = {"eType": 1, "uLoopPars": timing, "ppNextLevelEx": {"i0": loop}}
    planes = {
        f"a{n}": {"sDescription": name, "pFluorescentProbe": {"m_sName": name}}
        for n, name in enumerate(CHANNELS)
    }
    picture = {
        "bCalibrated": True,
        "dCalibration": 0.25,
        "sPicturePlanes": {"uiCount": channels, "sPlaneNew": planes},
    }
    sizes = {"uiWidth": width, "uiHeight": height, "uiComp": channels, "uiWidthBytes": frames[0, 0].nbytes}
    sizes |= {
        "uiBpcInMemory": 16,
        "uiBpcSignificant": 12,
        "uiSequenceCount": len(frames),
        "eCompression": 0 if packed else 2,
    }
    chunks = {
        b"ImageAttributesLV!": _nd2_fields({"SLxImageAttributes": sizes}),
        b"ImageMetadataLV!": _nd2_fields({"SLxExperiment": loop}),
        b"ImageMetadataSeqLV|0!": _nd2_fields({"SLxPictureMetadata": picture}),
        b"CustomData|AcqTimesCache!": (np.arange(len(frames)) * 30_000 / (positions * depth)).tobytes(),
    }
    for number, frame in enumerate(frames):
        chunks[b"ImageDataSeq|%d!" % number] = bytes(8) + (zlib.compress if packed else bytes)(
            frame.tobytes()
        )
    body, index = _nd2_chunk(b"ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0")), b""
    for name, data in chunks.items():
        index += name + struct.pack("<QQ", len(body), len(data))
        body += _nd2_chunk(name, data, 4072 if name.startswith(b"ImageData") else 0)
    index += b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", len(body))
    path.write_bytes(body + _nd2_chunk(b"ND2 FILEMAP SIGNATURE NAME 0001!", index))


def write_lif(path, scenes=SCENES):
    elements, blocks = "", b""
    for name, scene in zip(["A1", "B2"], np.ascontiguousarray(scenes), strict=False):
        channels = "".join(
            f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" NameOfMeasuredQuantity="" '
            f'Min="0" Max="1" Unit="" LUTName="Red" IsLUTInverted="0" BitInc="0" '
            f'BytesInc="{n * scene.strides[2]}">'
            f"<ChannelProperty><Key>DyeName</Key><Value>Leica/{dye}</Value></ChannelProperty>"
            "</ChannelDescription>"
            for n, dye in enumerate(CHANNELS)
        )
        dimensions = "".join(
            f'<DimensionDescription DimID="{number}" NumberOfElements="{scene.shape[axis]}" Origin="0" '
            f'BitInc="0" Length="{step * (scene.shape[axis] - 1)}" Unit="{unit}" '
            f'BytesInc="{scene.strides[axis]}"/>'
            for number, axis, step, unit in [
                (1, 4, 2.5e-7, "m"),
                (2, 3, 2.5e-7, "m"),
                (3, 1, 2e-6, "m"),
                (4, 0, 30, "s"),
            ]
        )
        elements += (
            f'<Element Name="{name}"><Data><Image><ImageDescription><Channels>{channels}</Channels>'
            f"<Dimensions>{dimensions}</Dimensions></ImageDescription></Image></Data>"
            f'<Memory Size="{scene.nbytes}" MemoryBlockID="{name}"/></Element>'
        )
        blocks += (
            struct.pack("<IIBQBI", 0x70, 0, 0x2A, scene.nbytes, 0x2A, 2)
            + name.encode("utf-16-le")
            + scene.tobytes()
        )
    project = f'<Element Name="p"><Children>{elements}</Children></Element>'
    xml = f'<LMSDataContainerHeader Version="2">{project}</LMSDataContainerHeader>'
    path.write_bytes(
        struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml)) + xml.encode("utf-16-le") + blocks
    )


def write_ome_tiff(path, scenes=SCENES):
    sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2000, "PhysicalSizeZUnit": "nm"}
    stated = {
        "axes": "TZCYX",
        "TimeIncrement": 0.5,
        "TimeIncrementUnit": "min",
        "Channel": {"Name": CHANNELS},
        **sizes,
    }
    with tifffile.TiffWriter(path, ome=True) as tiff:
        for name, scene in zip(["A1", "B2"], scenes, strict=False):
            tiff.write(scene, photometric="minisblack", metadata={"Name": name, **stated})


def write_ome_zarr(path, scenes=SCENES, version=3, **options):
    """Write the scenes as bioformats2raw does, each with a level of half the size."""

    def attributes(ome):
        return {"ome": ome} if version == 3 else ome

    root = zarr.create_group(path, zarr_format=version, attributes=attributes({"bioformats2raw.layout": 3}))
    axes = [{"name": "t", "type": "time", "unit": "second"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    datasets = [
        {"path": str(n), "coordinateTransformations": [{"type": "scale", "scale": [30, 1, 2, side, side]}]}
        for n, side in enumerate([0.25, 0.5])
    ]
    for number, (name, scene) in enumerate(zip(["A1", "B2"], scenes.swapaxes(2, 3), strict=False)):
        ome = {"multiscales": [{"name": name, "axes": axes, "datasets": datasets}]}
        ome["omero"] = {"channels": [{"label": each} for each in CHANNELS]}
        group = root.create_group(str(number), attributes=attributes(ome))
        for level in (0, 1):
            group.create_array(
                str(level),
                data=scene[..., :: level + 1, :: level + 1],
                **{"chunks": (1, 2, 3, 8, 16), **options},
            )


def write_mrc(path, scenes=SCENES):
    """Write the first stack's first channel."""
    with mrcfile.new(path, scenes[0, 0, :, 0]) as file:
        file.voxel_size = 2500, 2500, 20_000


def write_dm(path, scenes=SCENES):
    """Write the first stack's first channel after a thumbnail, in the version that the suffix names."""
    parse_dm3, stack = gatan.load_parser(), scenes[0, 0, :, 0]
    steps = [{"Scale": scale, "Units": "µm"} for scale in (0.25, 0.25, 2.0)]
    data = {"Data": parse_dm3.DataChunkWriter(stack), "DataType": 10, "Dimensions": list(stack.shape[::-1])}
    thumbnail = {
        "ImageData": {
            "Data": parse_dm3.DataChunkWriter(np.zeros(4, np.int32)),
            "DataType": 23,
            "Dimensions": [2, 2],
        }
    }
    image = {"ImageData": {**data, "Calibrations": {"Dimension": steps}}, "Name": "A1"}
    with path.open("wb") as file:
        parse_dm3.dm_write_header(
            file, int(path.suffix[-1]), {"ImageList": [thumbnail, image], "Thumbnails": [{"ImageIndex": 0}]}
        )
