import gc
import sys
from pathlib import Path


def main(arguments: list[str] | None = None) -> None:
    # `python -m` puts the working folder on the path, where a `kernels.py` would hide a library.
    if sys.path[0] == str(Path.cwd()):
        del sys.path[0]
    arguments = sys.argv[1:] if arguments is None else arguments
    # Imports make no garbage, and looking for it would cost time now and again at the exit.
    gc.disable()
    from moodstream.cli.app import COMMANDS, app_with

    app = app_with(COMMANDS.keys() & arguments[:1] or COMMANDS)
    gc.freeze()
    gc.enable()
    app(arguments, prog_name="moodstream")


if __name__ == "__main__":
    main()
