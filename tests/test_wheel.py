import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.commands import moodstream, records

ROOT = Path(__file__).parents[1]


def test_the_demo_runs_from_an_installed_wheel(tmp_path):
    """Also guards the backbones: transformers may take our `kernels` for Hugging Face's."""
    ignored = shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__")
    source, site = shutil.copytree(ROOT, tmp_path / "source", ignore=ignored), tmp_path / "site"
    install = [
        "uv",
        "pip",
        "install",
        "-q",
        "--no-deps",
        f"--python={sys.executable}",
        f"--target={site}",
    ]
    subprocess.run([sys.executable, "-m", *install, source], check=True)
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = "import models; print(models.__file__)"
    assert subprocess.check_output(
        [sys.executable, "-c", where], text=True, **elsewhere
    ).startswith(str(site))
    assert (site / "train" / "configs" / "paper" / "hfm.yaml").is_file()

    (tmp_path / "posts.csv").write_text("text\nI love it\n")
    (scored,) = records(moodstream("score", "posts.csv", **elsewhere))
    assert scored["label"] == "positive"

    done = moodstream("demo", **elsewhere)
    assert done.returncode == 0, done.stderr
    rows = {row[0]: row[1:] for row in map(str.split, done.stdout.splitlines()[1:])}
    assert [rows[post][0] for post in ("coffee", "parcel", "hours")] == [
        "positive",
        "negative",
        "neutral",
    ]
    assert (rows["sunshine"][2], rows["rain"][2]) == ("text+image", "image")
    assert rows["review"][0:3:2] == ["negative", "text+audio+vision"]
