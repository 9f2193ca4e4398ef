import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.commands import moodstream, records

ROOT = Path(__file__).parents[1]


pytestmark = pytest.mark.slow


def test_a_source_zip_builds_the_same_wheel_and_installs_in_place(tmp_path):
    def files_of_wheel(source, *flags):
        out = tmp_path / f"wheel-{len([*tmp_path.iterdir()])}"
        subprocess.run([*uv, "build", *flags, f"--out-dir={out}", source], check=True)
        return sorted(ZipFile(next(out.glob("*.whl"))).namelist())

    uv, source = [sys.executable, "-m", "uv", "--quiet"], tmp_path / "source"
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "runs", "tests")
    shutil.copytree(ROOT, source, symlinks=True, ignore=unwanted)
    whole = files_of_wheel(source, "--wheel")
    for link in filter(Path.is_symlink, [*(source / "moodstream").iterdir()]):
        target = str(link.readlink())
        link.unlink()
        link.write_text(target)
    assert "moodstream/stream/settings.py" in whole
    assert files_of_wheel(source, "--wheel") == files_of_wheel(source) == whole
    where = [f"--python={sys.executable}", f"--target={tmp_path / 'site'}", "--no-deps"]
    subprocess.run([*uv, "pip", "install", *where, "--editable", source], check=True)
    assert (source / "moodstream/stream/settings.py").is_file()


def test_a_wheel_works_beside_a_users_modules_of_the_same_names(tmp_path):
    uv, site = [sys.executable, "-m", "uv", "--quiet"], tmp_path / "site"
    # By way of the source archive, as a package index would serve it.
    subprocess.run([*uv, "build", f"--out-dir={tmp_path}", ROOT], check=True)
    where = [f"--python={sys.executable}", f"--target={site}", "--no-deps"]
    subprocess.run([*uv, "pip", "install", *where, *tmp_path.glob("*.whl")], check=True)
    installed = {path.name for path in site.iterdir() if not path.suffix and path.is_dir()}
    assert installed == {"bin", "moodstream", "train"}
    assert [path.name for path in (site / "train").glob("*.py")] == ["run.py"]

    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}

    def python(*arguments):
        return subprocess.check_output([sys.executable, *arguments], text=True, **elsewhere)

    assert "finetune" in python("-m", "train.run", "--help")
    for name in ("models", "train", "stream", "kernels", "feeds", "clips"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the user\\'s own module')")
    assert python(
        "-c", "from moodstream import *; import moodstream as m; print(m.__file__)"
    ).startswith(str(site))

    rows = (f"{word} {n},{word}" for n in range(4) for word in ("negative", "neutral", "positive"))
    (tmp_path / "mine.csv").write_text("\n".join(["text,label", *rows]))
    options = ["data.mine.train=mine.csv", "stages.tuned.epochs=1", "cache=cache.sqlite"]
    done = moodstream("train", "finetune", *options, **elsewhere)
    assert (tmp_path / "runs" / "finetune" / "model.json").is_file(), done.stderr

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
    assert rows["sunshine"][0:3:2] == ["negative", "text+image"]
    assert rows["rain"][0] == "negative"
    assert rows["review"][0:3:2] == ["negative", "text+audio+vision"]
