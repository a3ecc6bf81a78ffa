"""The module's sources as they are shipped: clean under the kernel's checkers, and buildable by DKMS. Nothing boots."""

import os
import re
import subprocess

import pytest

from harness import BUILD, ROOT


def test_w1_and_sparse_find_nothing(kernel, tmp_path):
    output = kernel.make(tmp_path, "W=1", "C=2")
    assert not re.search("warning|error", output, re.IGNORECASE), output
    for source in (ROOT / "kmod").glob("*.c"):
        assert re.search(rf"CHECK .*/{source.name}", output), output


@pytest.mark.parametrize("version", [("VERSION=6", "PATCHLEVEL=19"), ("VERSION=7", "PATCHLEVEL=0")])
def test_a_newer_kernel_is_refused_with_the_way_out(version):
    done = subprocess.run(["make", "-f", ROOT / "kmod/Kbuild", *version], capture_output=True, text=True)
    assert re.search("does not support Linux 6.19 or later.*uses signals", done.stderr)


def test_dkms_passes_over_newer_kernels():
    pattern = re.search('BUILD_EXCLUSIVE_KERNEL="(.*)"', (ROOT / "kmod/dkms.conf.in").read_text())[1]
    releases = ["5.14.0-1", "6.1.0-60-amd64", "6.18.2", "6.19.0", "6.20-rc1", "7.0.1", "10.1.0"]
    assert [release for release in releases if re.search(pattern, release)] == releases[:3]


def test_dkms_builds_the_installed_sources(kernel, tmp_path):
    subprocess.run(["cmake", "--install", BUILD / "kmod", "--prefix", tmp_path], check=True)
    sources = tmp_path / "share/timewarp/kmod"
    version = re.search('PACKAGE_VERSION="([0-9.]+)"', (sources / "dkms.conf").read_text())[1]
    for name in ("dkms", "src", "modules"):
        (tmp_path / name).mkdir()
    dkms = [kernel.folder / "usr/sbin/dkms", "--dkmstree", tmp_path / "dkms", "--sourcetree", tmp_path / "src"]
    # Under a release that is installed here, DKMS would find its signing tool and make a key in /var/lib.
    dkms += ["--installtree", tmp_path / "modules", "-k", "0.0-test", "--kernelsourcedir", kernel.headers]
    environment = {"PATH": os.environ["PATH"], "MAKEFLAGS": "CONFIG_DEBUG_INFO_BTF_MODULES="}
    subprocess.run([*dkms, "add", sources], check=True, env=environment)
    subprocess.run([*dkms, "build", f"tw_preempt/{version}"], check=True, env=environment)
    assert list((tmp_path / "dkms").glob(f"tw_preempt/{version}/0.0-test/x86_64/module/tw_preempt.ko*"))
