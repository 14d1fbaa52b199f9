"""Controls saboteur.c, which is linked into a copy of the program to inject faults."""

import ctypes
import mmap
from pathlib import Path

from harness.system import run


class Orders(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int64)
                for name in ("seconds_ahead", "starved_pid", "allocations_left")]


def sabotage(keymoat):
    """Returns the orders, which take effect as they are set. Call it before the daemon starts."""
    folder = keymoat.folder
    (folder / "orders").write_bytes(bytes(Orders()))
    run(["cc", "-shared", "-fPIC", "-Wall", "-Werror", "-D_GNU_SOURCE", "-o", "saboteur.so",
         f'-DORDERS="{folder}/orders"', Path(__file__).with_suffix(".c")], folder)
    run(["patchelf", "--add-needed", folder / "saboteur.so", "--output", "keymoat",
         keymoat.program], folder)
    (folder / "keymoat").chmod(0o755)
    keymoat.program = str(folder / "keymoat")
    keymoat.environment["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    with open(folder / "orders", "r+b") as file:
        return Orders.from_buffer(mmap.mmap(file.fileno(), 0))
