"""`python -m train.run`, which is `moodstream train`. A wheel installs it under this name too."""

import sys

from moodstream.__main__ import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
