"""The `plimsoll` command."""

import signal
import sys

from . import _native


def main() -> None:
    """Run the command line, which handles Ctrl-C itself."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(["plimsoll", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
