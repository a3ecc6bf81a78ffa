"""An outside project builds and runs a model: from an installed tree, from the Debian package, and from source."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import (
    BUILD,
    HAS_STORE_HOOKS,
    KINDS,
    RANKS,
    ROOT,
    SEQUENTIAL,
    THREADS,
    Layout,
    agree,
    build_fact,
    execute,
    run,
)

CONSUMER = Path(__file__).parent / "consumer"
RALLY = "0: 34 strokes, the last 99\n1: 33 strokes, the last 97\n2: 33 strokes, the last 98\n"
PROGRAMS = {
    "tw-calibrate",
    "tw-datastore",
    "tw-pcs",
    "tw-phold",
    *(["tw-phold-hooks"] if HAS_STORE_HOOKS else []),
    "tw-report",
    "tw-scale",
    "tw-study",
    "tw-traffic",
}


def shell(*command, succeeds=True, cwd=None):
    done = execute(command, cwd=cwd, env=os.environ | {"LC_ALL": "C"}, stderr=subprocess.STDOUT, timeout=1500)
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout


def without_excerpts(output):
    """The lines that are not quotations of the source, of which a newer compiler prints more."""
    return [line for line in output.splitlines() if not re.match(r" *\d* \| ", line)]


def configure(folder, *definitions):
    compiler = f"-DCMAKE_CXX_COMPILER={build_fact('compiler')[0]}"
    assert "Warning" not in shell("cmake", "-S", CONSUMER, "-B", folder, compiler, *definitions)
    return folder


def build(folder, target):
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(os.cpu_count())
    shell("cmake", "--build", folder, "--target", target, "--parallel", jobs)
    return folder / target


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installed tree that has since been moved."""
    folder = tmp_path_factory.mktemp("install")
    shell("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture(scope="module")
def project(prefix, tmp_path_factory):
    return configure(tmp_path_factory.mktemp("project"), f"-DCMAKE_PREFIX_PATH={prefix}")


def test_the_tree_holds_the_programs_and_no_path_of_the_build(prefix):
    assert {file.name for file in (prefix / "bin").iterdir()} >= PROGRAMS
    assert [folder.name for folder in (prefix / "include").iterdir()] == ["tw"]
    for file in prefix.rglob("*.cmake"):
        # ./dev keeps its conda environment within the checkout.
        text = file.read_text().replace(os.environ.get("CONDA_PREFIX", "\0"), "")
        assert str(ROOT) not in text and str(BUILD) not in text


def test_an_installed_program_runs_on_eight_ranks(prefix):
    layouts = [SEQUENTIAL, Layout(8, 1), Layout(8, 1).with_defaults()]
    first = agree(prefix / "bin/tw-pcs", layouts, "--end-time 20")[0]
    assert first.results["calls"] > 0


def test_a_model_builds_with_no_build_type(project):
    agree(build(project, "rally"), KINDS, stdout=RALLY)


@pytest.mark.slow
@pytest.mark.parametrize("build_type", ["Debug", "Release", "MinSizeRel"])
def test_a_model_builds_with_any_build_type(prefix, tmp_path, build_type):
    configure(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_BUILD_TYPE={build_type}")
    agree(build(tmp_path, "rally"), [SEQUENTIAL, THREADS], stdout=RALLY)
    checkpoint = "hooks" if HAS_STORE_HOOKS else "diff"
    (hooked,) = agree(build(tmp_path, "rally_hooks"), [THREADS], f"--checkpoint {checkpoint}", RALLY)
    assert hooked.report["layout"]["checkpoint"] == checkpoint


def test_another_version_of_fmt_is_passed_over(prefix, tmp_path):
    other = tmp_path / "other/lib/cmake/fmt"
    other.mkdir(parents=True)
    (other / "fmt-config.cmake").write_text('message(FATAL_ERROR "the other fmt was taken")')
    # It claims to suit any request that names no upper limit, as fmt's own package does.
    (other / "fmt-config-version.cmake").write_text(
        "set(PACKAGE_VERSION 99.0.0)\nif(NOT PACKAGE_FIND_VERSION_RANGE)\nset(PACKAGE_VERSION_COMPATIBLE ON)\nendif()"
    )
    folder = configure(tmp_path / "project", f"-DCMAKE_PREFIX_PATH={tmp_path / 'other'};{prefix}")
    found, built_with = (re.search("fmt_DIR:.*", (each / "CMakeCache.txt").read_text())[0] for each in (folder, BUILD))
    assert found == built_with


@pytest.mark.parametrize(
    ("mistake", "culprit", "advice"),
    [
        ("MISSING_HANDLER", "Volley", "has no public on("),
        ("UNSENDABLE_EVENT", "Letter", "serialize"),
        pytest.param("POINTER_IN_EVENT", "Rumour", "no pointer", marks=pytest.mark.slow),
        pytest.param("UNSENDABLE_SEND", "Letter", "serialize", marks=pytest.mark.slow),
    ],
)
def test_a_mistake_gives_one_short_error_that_names_the_type(project, mistake, culprit, advice):
    output = shell("cmake", "--build", project, "--target", mistake, succeeds=False)
    (error,) = re.findall("error: .*", output)
    assert advice in error
    assert re.search(rf"(E = |[<,] ?){culprit}\b", output)
    assert len(without_excerpts(output)) <= 30


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        ("AWAITED_NUMBER", "for a delay write ctx.wait(delay)"),
        pytest.param("AWAITED_VARIABLE", "std::move(variable)", marks=pytest.mark.slow),
        pytest.param("CONDITION_AS_VALUE", "needs a function", marks=pytest.mark.slow),
        pytest.param("TEMPORARY_ITEM", "put a named item", marks=pytest.mark.slow),
        pytest.param("COPIED_CAPTURE", "capture by reference", marks=pytest.mark.slow),
        pytest.param("FIRST_OF_A_NUMBER", "things that a process can co_await", marks=pytest.mark.slow),
    ],
)
def test_a_mistake_in_a_process_gives_one_short_error(project, mistake, advice):
    output = shell("cmake", "--build", project, "--target", mistake, succeeds=False)
    (error,) = re.findall("error: .*", output)
    assert advice in error
    assert "process_mistakes.cpp:" in output
    assert len(without_excerpts(output)) <= 30


@pytest.mark.slow
def test_the_debian_package(tmp_path):
    shell("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("*.deb")
    depends = {each.split()[0] for each in shell("dpkg-deb", "--field", package, "Depends").split(",")}
    assert depends >= {"libc6", "openmpi-bin", "libopenmpi-dev", "libfmt-dev", "libcereal-dev"}
    assert set(shell("dpkg-query", "--show", "--showformat=${db:Status-Status}\n", *depends).split()) == {"installed"}

    shell("dpkg-deb", "--extract", package, tmp_path / "root")
    assert {file.name for file in (tmp_path / "root/usr/bin").iterdir()} >= PROGRAMS
    folder = configure(tmp_path / "project", f"-DCMAKE_PREFIX_PATH={tmp_path / 'root/usr'}")
    agree(build(folder, "rally"), KINDS, stdout=RALLY)

    # Each library that a model links must come with a package that this one asks for.
    for library in re.findall(
        r"(?<=\s)/usr/lib/\S+\.(?:so|a)\S*", (folder / "CMakeFiles/rally.dir/link.txt").read_text()
    ):
        owner = shell("dpkg-query", "--search", library).partition(":")[0]
        assert owner in shell("apt-cache", "depends", "--important", *depends).split(), library


@pytest.mark.slow
def test_fetch_content(tmp_path):
    # A repository of the working tree, so that changes not yet committed are tested too.
    source = tmp_path / "source"
    shutil.copytree(
        ROOT, source, ignore=lambda at, names: [n for n in names if at == str(ROOT) and n.startswith((".", "build"))]
    )
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "--initial-branch=main"], ["add", "."], [*author, "commit", "--message=Source"]):
        shell("git", *step, cwd=source)

    definitions = [
        f"TIMEWARP_URL={source.as_uri()}",
        "CMAKE_EXPORT_COMPILE_COMMANDS=ON",
        "TW_WITH_UCX=OFF",
        "TW_WITH_OFI=OFF",
    ]
    folder = configure(tmp_path / "project", *(f"-D{each}" for each in definitions))
    for entry in json.loads((folder / "compile_commands.json").read_text()):
        assert "-Werror" not in entry["command"]
        assert "timewarp-src/tests/" not in entry["file"]
    rally = build(folder, "rally")
    agree(rally, KINDS, stdout=RALLY)
    for transport in ("ucx", "ofi"):
        assert run(rally, RANKS, f"--transport {transport}", status=2).stderr.count("was built without") == 1
