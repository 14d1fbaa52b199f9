"""The NEON path for JSON strings agrees with the scalar path, on an emulated arm64 processor."""

import pytest

from harness import ROOT, run

SOURCES = ["tests/unit/base/json/string_neon.c", "base/json/string_scan.c",
           "base/json/string_vector.c", "base/text/number.c"]
FLAGS = ["-std=c17", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-Wconversion", "-Wshadow",
         "-Werror", "-static", "-ffunction-sections", "-Wl,--gc-sections"]


@pytest.mark.slow
def test_neon_agrees_with_the_scalar_path(tmp_path):
    program = tmp_path / "string_neon"
    run(["aarch64-linux-gnu-gcc", *FLAGS, "-I", ROOT, "-o", program,
         *(ROOT / source for source in SOURCES)], tmp_path)
    assert run(["qemu-aarch64", program], tmp_path).stdout == "the paths agree\n"
