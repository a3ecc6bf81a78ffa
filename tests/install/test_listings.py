"""The manual's listings for the library, the LP harness and mapped inputs work against an installed tree."""

import re
import subprocess

import pytest

from harness import BUILD, ROOT, SEQUENTIAL, Layout, execute, run


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)


def shell(*command):
    done = execute(command, stderr=subprocess.STDOUT, timeout=500)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """One project, with each page's listings in a folder of their own. Each listing begins with its file's name."""
    top = tmp_path_factory.mktemp("listings")
    shell("cmake", "--install", BUILD, "--prefix", top / "prefix")
    project = "cmake_minimum_required(VERSION 3.25)\nproject(Listings CXX)\nfind_package(TimeWarp REQUIRED)\n"
    for page in ("library", "testing-an-lp", "large-inputs"):
        (top / page).mkdir()
        for listing in blocks(f"{page}.md", "cpp"):
            (top / page / listing.split()[1]).write_text(listing)
        (lists,) = blocks(f"{page}.md", "cmake") or ["tw_add_model(lines lines.cpp)\n"]
        (top / page / "CMakeLists.txt").write_text(lists)
        project += f"add_subdirectory({page})\n"
    (top / "CMakeLists.txt").write_text(project)
    flags = "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"
    shell("cmake", "-S", top, "-B", top / "build", f"-DCMAKE_PREFIX_PATH={top / 'prefix'}", flags)

    def build(page, target):
        shell("cmake", "--build", top / "build", "--target", target)
        return top / "build" / page / target

    return build


def test_bisection_calibrates_alike_on_threads_and_on_sub_communicators(built):
    (shown,) = blocks("library.md", "text")
    waits = [float(line.split()[-1]) for line in shown.splitlines()]
    assert waits == pytest.approx([2, 5], rel=0.02)
    assert shell(built("library", "on_threads")) == shown
    in_halves = shell(*Layout(4).launcher(), built("library", "in_halves"))
    assert sorted(in_halves.splitlines()) == shown.splitlines()


def test_the_lp_test_passes(built):
    assert "[  PASSED  ] 2 tests" in shell(built("testing-an-lp", "sender_test"))


def test_the_reader_measures_its_file(built, tmp_path):
    (tmp_path / "text").write_text("a\nbbbb\n\nccc")
    length = run(built("large-inputs", "lines"), SEQUENTIAL, ["--file", tmp_path / "text"]).results["length"]
    assert (length["count"], length["mean"], length["max"]) == (4, 2, 4)
