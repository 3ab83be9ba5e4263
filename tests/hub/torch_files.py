"""Files as torch.save and ONNX's exporters write them, without either library."""

import io
import struct
import zipfile

import numpy as np


def pickled(value, storages):
    """Protocol 2. Bytes are taken for opcodes, and an array keeps the order of its memory."""
    if isinstance(value, bytes):
        return value
    if isinstance(value, int):
        return b"J" + struct.pack("<i", value)
    if isinstance(value, str):
        return b"X" + struct.pack("<I", len(value.encode())) + value.encode()
    if isinstance(value, tuple):
        return b"(" + b"".join(pickled(item, storages) for item in value) + b"t"
    if isinstance(value, dict):
        items = (pickled(part, storages) for item in value.items() for part in item)
        return b"ccollections\nOrderedDict\n)R(" + b"".join(items) + b"u"
    storages.append(bytes(value.itemsize) + value.ravel("K").tobytes())
    kind = b"ctorch\nHalfStorage\n" if value.dtype == np.float16 else b"ctorch\nFloatStorage\n"
    storage = pickled(("storage", kind, str(len(storages) - 1), "cpu", value.size + 1), storages)
    strides = tuple(stride // value.itemsize for stride in value.strides)
    arguments = (storage + b"Q", 1, value.shape, strides, b"\x89", {})
    return b"ctorch._utils\n_rebuild_tensor_v2\n" + pickled(arguments, storages) + b"R"


def torch_file(value):
    storages, file = [], io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("archive/data.pkl", b"\x80\x02" + pickled(value, storages) + b".")
        for index, storage in enumerate(storages):
            archive.writestr(f"archive/data/{index}", storage)
    return file.getvalue()


def onnx_file(tensors):
    def varint(number):
        return (
            bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)
        )

    def field(number, content):
        return varint(number << 3 | 2) + varint(len(content)) + content

    def tensor(name, values):
        sizes = b"".join(b"\x08" + varint(size) for size in values.shape)
        return sizes + b"\x10\x01" + field(8, name.encode()) + field(9, values.tobytes())

    return b"\x08\x07" + field(7, b"".join(field(5, tensor(*item)) for item in tensors.items()))
