import sys
from pathlib import Path


def main(arguments: list[str] | None = None) -> None:
    # `python -m` puts the working folder on the path, where a `kernels.py` would hide a library.
    if sys.path[0] == str(Path.cwd()):
        del sys.path[0]
    from moodstream.cli.app import run

    run(sys.argv[1:] if arguments is None else arguments)


if __name__ == "__main__":
    main()
