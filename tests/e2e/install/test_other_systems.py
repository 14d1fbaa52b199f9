"""On a system that lacks something, each script says what to do. No test loads a real profile."""

import os
import shutil

import pytest

from harness import ROOT, run

PROFILE = "/usr/share/keymoat/keymoat.apparmor"
LINK = "/etc/apparmor.d/keymoat"

# A stand-in for the setting, seen only in this mount namespace, and no further user namespace.
AS_UNDER_APPARMOR = ["unshare", "--map-root-user", "--mount", "sh", "-ec", """
    echo 0 >/proc/sys/user/max_user_namespaces
    mount -t tmpfs tmpfs /proc/sys/kernel
    echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns
    echo 65534 | tee /proc/sys/kernel/overflowuid >/proc/sys/kernel/overflowgid
    exec "$@"
    """, "sh"]


def write_program(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.fixture
def tree(tmp_path):
    """A copy of the source that installs nothing."""
    copy = shutil.copytree(ROOT, tmp_path / "tree", ignore=lambda folder, _: (
        ["build", ".git"] if folder == str(ROOT) else ["__pycache__"]))
    write_program(copy / "contrib/install-packages", "")
    return copy


@pytest.mark.parametrize("script", ["contrib/demo", "tests/run"])
def test_a_library_that_is_too_old_is_named(tree, script):
    (tree / "libnghttp2.pc").write_text("Name: libnghttp2\nDescription: old\nVersion: 1.43.0\n")
    result = run([tree / script], tree, {"PKG_CONFIG_PATH": str(tree)}, 1)
    assert "1.43.0" in result.stdout and ">= 1.47" in result.stdout
    assert "PKG_CONFIG_PATH" in result.stdout and "docs/guides/install.md" in result.stderr


def test_the_demo_gives_a_profile_for_its_own_program(keymoat):
    program = keymoat.folder / "a [b]/keymoat"
    write_program(program, f'exec {keymoat.program} "$@"')
    said = run([*AS_UNDER_APPARMOR, ROOT / "contrib/demo"], keymoat.folder,
               {"KEYMOAT": str(program)}, 1).stderr
    assert "sudo apparmor_parser --replace" in said
    assert rf'"{keymoat.folder}/a \[b\]/keymoat" flags=(unconfined) {{ userns, }}' in said


def test_the_tests_name_the_setting_before_they_build(tree):
    said = run([*AS_UNDER_APPARMOR, tree / "tests/run"], tree, status=1).stderr
    assert "sysctl kernel.apparmor_restrict_unprivileged_userns=0" in said
    assert not (tree / "build").exists()


class Package:
    """Runs the package's scripts with a folder in place of /etc, and mocks of AppArmor's tools."""

    def __init__(self, folder, abi, enabled=True, parser_status=0):
        self.folder = folder
        self.link = folder / LINK[1:]
        (self.link.parent / "abi").mkdir(parents=True)
        (self.link.parent / "abi" / abi).touch()
        write_program(folder / "bin/aa-enabled", "true" if enabled else "false")
        write_program(folder / "bin/apparmor_parser", f'echo "$@"; exit {parser_status}')

    def run(self, script, action):
        return run(["unshare", "--mount", "sh", "-ec", 'mount --bind etc /etc; exec "$@"', "sh",
                    ROOT / "contrib/debian" / script, action], self.folder,
                   {"PATH": f"{self.folder}/bin:/usr/bin:/bin"})


def test_the_package_loads_the_profile_and_removal_undoes_that(tmp_path):
    package = Package(tmp_path, "4.0")
    for action in "configure", "triggered":
        assert package.run("postinst", action).stdout == f"--replace --skip-read-cache {LINK}\n"
        assert package.run("prerm", "upgrade").stdout == ""
        assert os.readlink(package.link) == PROFILE
    assert package.run("prerm", "remove").stdout == f"--remove {LINK}\n"
    assert not package.link.is_symlink()


@pytest.mark.parametrize("abi, enabled, linked", [("3.0", True, False), ("4.0", False, True)])
def test_the_package_loads_nothing_where_apparmor_is_old_or_off(tmp_path, abi, enabled, linked):
    package = Package(tmp_path, abi, enabled)
    assert package.run("postinst", "configure").stdout == ""
    assert package.link.is_symlink() == linked
    assert package.run("prerm", "remove").stdout == "" and not package.link.is_symlink()


def test_the_package_installs_even_if_the_profile_does_not_load(tmp_path):
    said = Package(tmp_path, "4.0", parser_status=1).run("postinst", "configure").stderr
    assert f"sudo apparmor_parser --replace {LINK}" in said


def test_the_package_keeps_a_profile_of_the_administrator(tmp_path):
    package = Package(tmp_path, "4.0")
    package.link.write_text("own")
    package.run("postinst", "configure")
    assert package.run("prerm", "remove").stdout == "" and package.link.read_text() == "own"
