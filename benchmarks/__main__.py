"""Run benchmarks and print their tables as Markdown: `python -m benchmarks FOLDER [NAME ...]`."""

import argparse
from importlib import import_module
from pathlib import Path

NAMES = ["sparse_coding", "learned_encoders", "compression", "detection", "compressive_mnist"]
NAMES += ["scaling", "interfaces", "readers"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="measuring data, laid out as docs/performance.md says")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(NAMES)}")
options = parser.parse_args()
if unknown := set(options.names) - set(NAMES):
    parser.error(f"there is no benchmark {unknown.pop()!r}")
for name in options.names or NAMES:
    import_module(f"benchmarks.{name}").main(options.folder)
