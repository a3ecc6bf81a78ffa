"""The runs that a study consists of, and how to tell that one is done."""

import hashlib
import itertools
import json
import math
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote

from tw_study.command import find_program
from tw_study.program import InputError, replace_file
from tw_study.results import Value, document

PLAN_FILE = "study.json"
FORMAT = 1
MOST_RUNS = 100_000
MOST_NAME_BYTES = 200


@dataclass(frozen=True)
class Replication:
    """One seed at one point of the grid."""

    point: dict[str, str]
    seed: int
    # Of all that decides the answer. A run leaves it in its folder once it has succeeded.
    fingerprint: str

    @property
    def name(self) -> Path:
        """Its folder, within the study's."""
        return Path(*(folder_name(*setting) for setting in sorted(self.point.items())), f"seed-{self.seed}")

    def options(self) -> list[str]:
        return [*(f"--{name}={value}" for name, value in self.point.items()), f"--tw-seed={self.seed}"]

    def stamp(self, study: Path) -> Path:
        return study / self.name / "fingerprint"

    def is_stamped(self, study: Path) -> bool:
        return self.stamp(study).is_file() and self.stamp(study).read_bytes().strip() == self.fingerprint.encode()


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def folder_name(option: str, value: str) -> str:
    name = "=".join(quote(text, safe=",", errors="surrogateescape") for text in (option, value))
    return name if len(name) <= MOST_NAME_BYTES else f"{name[:100]}-{digest(name)[:16]}"


@cache
def contents_of(word: str, study: Path) -> str:
    """A hash of the file that `word` names, or of the files directly in such a folder; empty if it names neither."""
    if not word:
        return ""
    path = Path(word)
    try:
        if path.is_file():
            with path.open("rb") as file:
                checksum = hashlib.sha256()
                while block := file.read(1 << 20):
                    checksum.update(block)
                return checksum.hexdigest()
        # A folder around the study, such as ".", changes with every report.
        if path.is_dir() and not study.resolve().is_relative_to(path.resolve()):
            files = sorted(file for file in path.iterdir() if file.is_file())
            return digest([(file.name, contents_of(str(file), study)) for file in files])
    except OSError:
        pass  # Too long for a name, or unreadable. If the model needs it, the model will say so.
    return ""


def make_plan(study: Path, command: list[str], grid: dict[str, list[str]], seeds: range) -> list[Replication]:
    model = contents_of(find_program(command[0]), study)
    count = (seeds.stop - seeds.start) * math.prod(map(len, grid.values()))
    if count > MOST_RUNS:
        raise InputError(f"that is {count:,} runs, and a study may have {MOST_RUNS:,}")
    fixed = [(word, contents_of(word.partition("=")[2] if word[:2] == "--" else word, study)) for word in command[1:]]
    plan = []
    for values in itertools.product(*grid.values()):
        point = dict(zip(grid, values))
        inputs = digest(model, fixed, sorted((name, value, contents_of(value, study)) for name, value in point.items()))
        plan += [Replication(point, seed, digest(inputs, seed)) for seed in seeds]
    return plan


def write_plan(study: Path, command: list[str], plan: list[Replication], baseline: dict[str, str]) -> None:
    runs = ",\n".join(json.dumps(asdict(replication)) for replication in plan)
    head = f'"format": {FORMAT}, "command": {json.dumps(command)}'
    head += f', "baseline": {json.dumps(baseline)}' if baseline else ""
    replace_file(study / PLAN_FILE, f'{{{head}, "runs": [\n{runs}\n]}}\n')


def read_plan(study: Path) -> tuple[list[Replication], dict[str, str]]:
    """Gives the runs and the baseline."""

    def read(run: Value) -> Replication:
        point = {name: value.text() for name, value in run["point"].members().items()}
        return Replication(point, run["seed"].whole(), run["fingerprint"].text())

    with document(study / PLAN_FILE, "the plan of a study", FORMAT) as root:
        plan = root["runs"].each(read)
        if len({frozenset(replication.point) for replication in plan}) != 1:
            raise ValueError("its runs do not all vary the same options")
        named = root["baseline"].members() if "baseline" in root.members() else {}
        baseline = {name: value.text() for name, value in named.items()}
        if not any(baseline.items() <= replication.point.items() for replication in plan):
            raise ValueError("its baseline is not among its runs")
        return plan, baseline
