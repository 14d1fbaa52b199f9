"""A file system that a test can fill, in the tests' own mount namespace."""

import contextlib

from harness.system import run


@contextlib.contextmanager
def small_disk(folder, size):
    folder.mkdir(mode=0o700, exist_ok=True)
    run(["mount", "-t", "tmpfs", "-o", f"size={size},mode=700", "small", folder], "/")
    try:
        yield folder
    finally:
        run(["umount", "--lazy", folder], "/")


@contextlib.contextmanager
def filled(folder):
    """Fills the file system for the duration of the block."""
    ballast = folder / "ballast"
    with contextlib.suppress(OSError), ballast.open("wb", buffering=0) as file:
        for _ in range(1024):
            file.write(bytes(1 << 16))
    yield
    ballast.unlink()
