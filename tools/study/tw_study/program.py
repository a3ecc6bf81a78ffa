"""What both tools do as programs: refuse with one message, and replace files whole."""

from __future__ import annotations

import argparse
import importlib
import secrets
import sys
from pathlib import Path

LIBRARIES = ("jinja2", "matplotlib", "scipy")
INCOMPLETE, REFUSED, NO_RESOURCE, INTERRUPTED = 1, 2, 3, 130


class InputError(Exception):
    """A bad option or file. The message names the cause."""


def launch(name: str, module: str, version: str) -> int:
    """Runs the module's `main`, and gives the exit status."""
    try:
        return int(importlib.import_module(module).main(sys.argv[1:], version))
    except ModuleNotFoundError as error:
        library = (error.name or "").partition(".")[0]
        if library not in LIBRARIES:
            raise
        advice = f"pip install {library} in a virtual environment, or on Debian: sudo apt install python3-{library}"
        status, message = REFUSED, f"{sys.executable} has no {library}; {advice}"
    except InputError as error:
        status, message = REFUSED, str(error)
    except OSError as error:
        status, message = NO_RESOURCE, f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except KeyboardInterrupt:
        status, message = INTERRUPTED, "interrupted"
    print(f"{name}: {message}", file=sys.stderr)
    return status


def new_parser(name: str, version: str, description: str, epilog: str | None = None) -> argparse.ArgumentParser:
    # An abbreviation that works today would stop working when an option is added.
    parser = argparse.ArgumentParser(name, description=description, epilog=epilog, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"{name} (TimeWarp {version})")
    return parser


def replace_file(path: Path, text: str) -> None:
    """The file appears whole or not at all. A device or a pipe is written directly."""
    content = text.encode(errors="replace")
    if path.exists() and not path.is_file():
        path.write_bytes(content)
        return
    target = path.resolve()
    hidden = target.with_name(f".tw-{secrets.token_hex(8)}.part")
    try:
        hidden.write_bytes(content)
        hidden.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        hidden.unlink(missing_ok=True)
