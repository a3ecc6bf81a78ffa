"""Includes go only down."""

import re
from pathlib import PurePath

import pytest

from harness import ROOT

PUBLIC = "engine/include"
# What each part may include, beside its own headers and the system's.
BELOW = {
    "models": {"tw/tw.hpp", "text"},
    PUBLIC: {"tw"},
    "engine": {"tw", "nic-offload", "comm", "preempt", "text"},
    "nic-offload": {"comm", "preempt"},
    "comm": {"mpi.h"},
    "preempt": {"kmod"},
    "kmod": set(),
    "text": set(),
}
# The engine's own folders, from the top down.
FLOORS = [
    "app",
    "run",
    "snapshot",
    "balance",
    "net",
    "gvt",
    "worker",
    "rollback",
    "output",
    "queue",
    "shared",
    "state",
    "job",
    "lp",
    "host",
    "random",
    "process",
]
GUARDED = {"tw", "mpi.h", "tests", "tools", *BELOW}


def is_allowed(part, include):
    path = PurePath(include)
    if ".." in path.parts or path.is_absolute():
        return False
    if path.name == "mpi.h":
        return "mpi.h" in BELOW[part]
    first = path.parts[0]
    return first not in GUARDED or first == part or bool({first, include} & BELOW[part])


@pytest.mark.parametrize("part", BELOW)
def test_includes_go_only_down(part):
    files = [file for file in (ROOT / part).rglob("*") if file.suffix in (".c", ".h", ".cpp", ".hpp", ".S")]
    assert files
    wrong = [
        f"{file.relative_to(ROOT)}: {include}"
        for file in files
        for include in re.findall(r'^\s*#\s*include\s*["<]([^">]+)', file.read_text(), re.MULTILINE)
        if not is_allowed(part, include)
    ]
    assert not wrong


def test_includes_go_only_down_within_the_engine():
    assert {folder.name for folder in (ROOT / "engine").iterdir() if folder.is_dir()} == {*FLOORS, "include"}
    wrong = [
        f"{file.relative_to(ROOT)}: {other}"
        for floor, folder in enumerate(FLOORS)
        for file in (ROOT / "engine" / folder).rglob("*.[ch]pp")
        for other in re.findall(r'#include "engine/(\w+)/', file.read_text())
        if FLOORS.index(other) < floor
    ]
    assert not wrong


def product_files_matching(pattern):
    """The C++ and assembly files of the product whose code, without its comments, matches."""
    return {
        str(file.relative_to(ROOT))
        for part in ("models", "engine", "nic-offload", "comm", "preempt", "tools")
        for file in (ROOT / part).rglob("*")
        if file.suffix in (".cpp", ".hpp", ".S") and re.search(pattern, re.sub("//.*", "", file.read_text()))
    }


PROCESSOR_SPECIFIC = "|".join(
    [
        # Assembly in C++, other than an empty barrier or a symbol's name.
        r'\b(__)?asm(__)?\s*(volatile|__volatile__|goto)\s*\(\s*"[^"]',
        r'\b(__)?asm(__)?\s*\(\s*"\w*[^\w"]',
        r"\b(\w*intrin|cpuid|arm_\w+)\.h\b",
        r"\b(__builtin_(ia32|cpu|aarch64)_|_mm\d*_|__m(128|256|512))",
        r"\b(uc_mcontext|greg_t|__x86_64__|__aarch64__|__SSE\w*|__AVX\w*|__ARM_\w+)\b",
        r'\btarget(_clones)?\("',
        r"%([re]([abcd]x|[sd]i|[sbi]p)|[xyz]mm\d+)\b",
    ]
)


def test_processor_specific_code_is_behind_preempt_arch():
    specific = product_files_matching(PROCESSOR_SPECIFIC)
    assert {"preempt/arch/x86_64/trampoline.S", "preempt/arch/aarch64/page_compare.cpp"} <= specific
    assert not {file for file in specific if not file.startswith("preempt/arch/")}
    assert product_files_matching(r'#include "preempt/arch/\w+/') == {"preempt/arch/instructions.hpp"}
    # The one assembly file elsewhere is a table of addresses, with no instructions.
    assembly = {file for file in product_files_matching("") if file.endswith(".S")}
    assert {file for file in assembly if not file.startswith("preempt/arch/")} == {"engine/state/hooks/known_calls.S"}


@pytest.mark.parametrize(
    "code",
    [
        'asm volatile("fninit");',
        'asm("movq %0, %1" : "=r"(a) : "r"(b));',
        "#include <immintrin.h>",
        "__builtin_ia32_pause();",
        '__builtin_cpu_is("intel")',
        "context.uc_mcontext.gregs[REG_RIP]",
        "#if defined(__x86_64__)",
        '[[gnu::target("avx2")]]',
    ],
)
def test_the_processor_rule_refuses(code):
    assert re.search(PROCESSOR_SPECIFIC, code)


def test_process_wide_hooks_are_installed_in_one_place():
    changes = (
        r"\b(sigaction|set_terminate|set_new_handler|atexit|on_exit|dup2)\(|\bstd(out|err) = |c(out|err|log)\.rdbuf\(\w"
    )
    assert product_files_matching(changes) == {
        "engine/run/process_hooks.cpp",
        # Members of its HandlerHooks.
        "engine/worker/capture.cpp",
        "preempt/process_handlers.cpp",
        # Only undoes what a communication library installs.
        "comm/signal_shield.hpp",
        # Finalises an MPI that the engine initialised.
        "comm/mpi_lifetime.cpp",
    }


@pytest.mark.parametrize(
    ("part", "include"),
    [
        ("comm", "engine/run/simulate.hpp"),
        ("comm", "../engine/run/simulate.hpp"),
        ("preempt", "comm/transport.hpp"),
        ("nic-offload", "tw/types.hpp"),
        ("engine", "mpi.h"),
        ("engine", "openmpi/mpi.h"),
        (PUBLIC, "engine/job/settings.hpp"),
        ("models", "tw/detail/event.hpp"),
        ("models", "preempt/fiber.hpp"),
    ],
)
def test_the_rule_refuses(part, include):
    assert not is_allowed(part, include)
