"""A Debian kernel that fetch-kernel has unpacked, and the module built against it."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, ROOT


@dataclass(frozen=True)
class Kernel:
    series: str

    @property
    def folder(self) -> Path:
        return BUILD / "kernels" / self.series

    @property
    def headers(self) -> Path:
        return (self.folder / "headers").resolve()

    @property
    def release(self) -> str:
        return self.headers.name.removeprefix("linux-headers-")

    def missing(self) -> str | None:
        """Why the guest tests cannot run, if they cannot."""
        if not self.headers.exists():
            return f"no Linux {self.series}; run tests/guest/fetch-kernel {self.folder.parent} {self.series}"
        tools = [tool for tool in ("qemu-system-x86_64", "busybox", "cpio", "sparse") if not shutil.which(tool)]
        return f"{', '.join(tools)} not installed" if tools else None

    def make(self, folder: Path, *options: str) -> str:
        """Builds the module in `folder`, and returns what the tools printed."""
        shutil.copytree(ROOT / "kmod", folder, dirs_exist_ok=True)
        done = subprocess.run(
            # BTF is of no use here, and would need pahole.
            ["make", "-C", self.headers, f"M={folder}", "CONFIG_DEBUG_INFO_BTF_MODULES=", *options, "modules"],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env={"PATH": os.environ["PATH"]},
        )
        assert done.returncode == 0, done.stdout
        return done.stdout

    def module(self) -> Path:
        folder = BUILD / "tests/guest" / self.release
        self.make(folder)
        return folder / "tw_preempt.ko"
