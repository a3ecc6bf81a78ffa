"""Runs every linter. Usage: lint.py BUILD_FOLDER [FILE...]; without files, on all that git does not ignore."""

import re
import subprocess
import sys
from pathlib import Path

from tidy import ROOT, clang_tidy


def project_files(paths: list[str]) -> list[Path]:
    """The files at or below `paths`."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return sorted({ROOT / name for name in names if (ROOT / name).is_file()})


def language(file: Path) -> str:
    if file.suffix in (".cpp", ".hpp"):
        return "c++"
    with file.open(errors="replace") as text:
        first_line = text.readline()
    if file.suffix == ".py" or re.match(r"#!.*python", first_line):
        return "python"
    if file.suffix in (".sh", ".sbatch") or re.match(r"#!.*\b(ba)?sh\b", first_line):
        return "shell"
    return "other"


def passes(command: str, files: list[Path]) -> bool:
    if not files:
        return True
    print(f"{command.split()[0]}: {len(files)} files", flush=True)
    return subprocess.run([*command.split(), *files], cwd=ROOT, check=False).returncode == 0


def main() -> int:
    build, *paths = (Path(word).resolve() for word in sys.argv[1:])
    for path in paths:
        if not path.exists():
            sys.exit(f"lint: there is no {path}")
    files = project_files([str(path) for path in paths])
    cpp, python, shell = ([file for file in files if language(file) == name] for name in ("c++", "python", "shell"))
    typed = [file for file in python if not file.name.startswith(("test_", "conftest"))]
    verdicts = {
        "clang-format": passes("clang-format --dry-run --Werror", cpp),
        "shellcheck": passes("shellcheck --external-sources", shell),
        "ruff check": passes("ruff check --quiet", python),
        "ruff format": passes("ruff format --quiet --diff", python),
        "mypy": passes("mypy --no-error-summary", typed),
        "clang-tidy": clang_tidy(build, cpp),
    }
    failed = [name for name, passed in verdicts.items() if not passed]
    print(f"lint: failed: {', '.join(failed)}" if failed else "lint: clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
