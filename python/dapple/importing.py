"""What the importers of other formats share."""

import argparse
import sys
from collections.abc import Callable
from typing import Any

import yaml

from dapple.errors import InputError

TAKEN_NAMES = {"x", "y", "z", "t", "pi", "and", "or", "not", "time", "step"}


def print_as_yaml(importer: Callable[[str], dict[str, Any]], module: str, description: str) -> None:
    """The command `python -m MODULE FILE`."""
    parser = argparse.ArgumentParser(f"python -m {module}", description=description)
    parser.add_argument("file")
    try:
        yaml.safe_dump(importer(parser.parse_args().file), sys.stdout, sort_keys=False, width=120)
    except (InputError, OSError, ImportError) as error:
        parser.exit(2, f"{error}\n")
