"""Runs clang-tidy cheaply.

Nearly all of its time goes on system headers, so the files of one folder are checked as one translation unit, and a
clean verdict is remembered under a hash of everything that went into it.
"""

import hashlib
import json
import os
import platform
import re
import shlex
import shutil
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CONFIG = ROOT / ".clang-tidy"
MEANINGFUL_FLAG = re.compile(r"-(I|D|U|isystem|std=|m(avx|sse|arch|xsave))")


@dataclass(frozen=True)
class Unit:
    files: tuple[Path, ...]
    flags: tuple[str, ...]

    def write(self, folder: Path) -> Path:
        text = "".join(f'#include "{file}"\n' for file in self.files)
        source = folder / f"{hashlib.sha256(repr(self).encode()).hexdigest()}.cpp"
        source.write_text(text)
        return source

    def halves(self) -> list["Unit"]:
        middle = len(self.files) // 2
        return [Unit(self.files[:middle], self.flags), Unit(self.files[middle:], self.flags)]


def sources_in(compiled: Path, build: Path) -> list[Path]:
    """A file that the build has made may include several sources."""
    if compiled.is_relative_to(build):
        return [ROOT / name for name in re.findall(r'#include "(.*\.cpp)"', compiled.read_text())]
    return [compiled] if compiled.suffix == ".cpp" else []


def compile_flags(build: Path) -> dict[Path, tuple[str, ...]]:
    """For each C++ source, the flags that decide what it means. The others may be GCC's alone."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        for source in sources_in(Path(entry["file"]), build):
            flags[source] = tuple(filter(MEANINGFUL_FLAG.match, words))
    return flags


def units_of(files: list[Path], flags: dict[Path, tuple[str, ...]]) -> list[Unit]:
    """A source that the build does not compile is left out; a header takes the flags of the nearest source.

    The code for another processor is checked only where that processor's cross compiler is installed.
    """
    groups: dict[tuple[Path, tuple[str, ...]], list[Path]] = defaultdict(list)
    for file in files:
        if file.parent.parent == ROOT / "preempt/arch" and file.parent.name != platform.machine():
            target = f"{file.parent.name}-linux-gnu"
            if shutil.which(f"{target}-g++"):
                groups[file.parent, (f"--target={target}", f"-I{ROOT}", "-std=gnu++20")].append(file)
        elif file in flags:
            is_program = re.search(r"^int main\(", file.read_text(), re.MULTILINE)
            groups[file if is_program else file.parent, flags[file]].append(file)
        elif file.suffix == ".hpp":
            nearest = max(flags, key=lambda source: len(os.path.commonpath([source, file])))
            groups[file.parent, flags[nearest]].append(file)
    return [Unit(tuple(members), key[1]) for key, members in groups.items()]


def fingerprint(unit: Unit, source: Path) -> str:
    rule = subprocess.run(["c++", "-MM", *unit.flags, source], capture_output=True, text=True, check=False).stdout
    inputs = [Path(word) for word in shlex.split(rule.replace("\\\n", ""))[1:]]
    digest = hashlib.sha256(repr(unit).encode() + subprocess.check_output(["clang-tidy", "--version"]))
    for file in (CONFIG, Path(__file__), *unit.files, *inputs):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def invoke(unit: Unit, source: Path) -> str:
    """What clang-tidy finds in the unit's own files."""
    own_files = json.dumps([{"name": str(file)} for file in unit.files])
    command = ["clang-tidy", "--quiet", f"--config-file={CONFIG}", f"--line-filter={own_files}", str(source)]
    done = subprocess.run([*command, "--", *unit.flags, "-w"], capture_output=True, text=True, check=False)
    return "" if done.returncode == 0 else done.stdout or done.stderr or f"clang-tidy died on {unit.files}"


def findings(unit: Unit, cache: Path) -> str:
    source = unit.write(cache)
    clean = cache / fingerprint(unit, source)
    if clean.exists():
        return ""
    found = invoke(unit, source)
    # Two files may each have a private name that the other has too.
    if len(unit.files) > 1 and "clang-diagnostic-error" in found:
        found = "".join(findings(half, cache) for half in unit.halves())
    if not found:
        clean.touch()
    return found


def clang_tidy(build: Path, files: list[Path]) -> bool:
    units = sorted(units_of(files, compile_flags(build)), key=lambda unit: -len(unit.files))
    print(f"clang-tidy: {sum(len(unit.files) for unit in units)} files in {len(units)} units", flush=True)
    cache = build / "lint" / "tidy"
    cache.mkdir(parents=True, exist_ok=True)
    passed = True
    with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or os.cpu_count() or 1)) as pool:
        for found in pool.map(lambda unit: findings(unit, cache), units):
            print(found, end="", flush=True)
            passed = passed and not found
    return passed
