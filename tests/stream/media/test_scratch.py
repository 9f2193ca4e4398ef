import os

from moodstream.stream.media.scratch import remove_abandoned_folders, scratch_folder


def test_only_folders_without_an_owner_are_removed(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    abandoned, foreign = tmp_path / "moodstream-clip-old", tmp_path / "other"
    with scratch_folder() as in_use:
        for folder in (abandoned, foreign, in_use):
            folder.mkdir(exist_ok=True)
            os.utime(folder, (0, 0))
        remove_abandoned_folders()
        assert set(tmp_path.iterdir()) == {foreign, in_use}
    assert not in_use.exists()
