import json
import subprocess
import sys


def moodstream(*arguments, **options):
    command = [sys.executable, "-m", "moodstream", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)


def records(done):
    return [json.loads(line) for line in done.stdout.split("\n") if line]
