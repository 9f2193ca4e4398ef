"""Every GPU test and benchmark, as one table: `python -m benchmarks.gpu`.

It needs only torch, torchvision, Triton, transformers and pytest, and no network.
"""

import argparse
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import torch

TESTS = ["kernels/test_lmf.py", "kernels/test_supcon_triton.py", "models/runtime/test_in_torch.py"]


def run_tests() -> list[tuple[str, bool, str]]:
    """Side by side, since their time goes into compiling."""
    runs = {}
    for name in TESTS:
        file = Path(__file__).parents[1] / "tests" / name
        # The suite's top conftest.py needs the service's libraries.
        command = [sys.executable, "-m", "pytest", "-q", f"--confcutdir={file.parent}", str(file)]
        runs[name] = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    outcomes = []
    for name, run in runs.items():
        printed = run.communicate()[0]
        if run.returncode:
            print(printed, file=sys.stderr)
        outcomes.append((name, not run.returncode, printed.strip().splitlines()[-1]))
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-tests", action="store_true", help="run just the benchmarks")
    parser.add_argument(
        "--rehearse", action="store_true", help="run at toy sizes on the CPU; times mean nothing"
    )
    flags = parser.parse_args()
    if flags.rehearse:
        os.environ["TRITON_INTERPRET"] = "1"
    elif not torch.cuda.is_available():
        parser.error("PyTorch sees no GPU. --rehearse checks this program without one")
    from benchmarks.gpu_cases import CAPTURE_FAILED, Cases  # after the choice of interpreter

    outcomes = [] if flags.no_tests else run_tests()
    card = "Rehearsal on the CPU" if flags.rehearse else torch.cuda.get_device_name()
    print(f"{card}, torch {torch.__version__}, Triton {version('triton')}\n")
    print(
        "| Case | Way | Median ms (20% to 80%) | Against eager | Peak MB |\n" + "| --- " * 5 + "|"
    )
    for name, _, summary in outcomes:
        print(f"| tests/{name} | {summary} | | | |")
    sound = all(passed for _, passed, _ in outcomes)
    for case, ways in Cases(flags.rehearse).all():
        eager = None
        for way, (low, median, high, peak) in ways:
            eager = median if way.startswith("eager") and eager is None else eager
            ratio = f"{eager / median:.1f}x" if eager else ""
            times = f"{median:.3f} ({low:.3f} to {high:.3f})"
            print(f"| {case} | {way} | {times} | {ratio} | {peak:,.1f} |", flush=True)
            sound &= CAPTURE_FAILED not in way
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
