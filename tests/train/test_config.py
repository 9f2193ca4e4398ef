import pytest
from typer.testing import CliRunner

from moodstream.cli.app import app_with
from moodstream.train.config import TrainingError
from moodstream.train.config_files import load_config
from moodstream.train.configs import packaged_configs


def named(prefix):
    return [name for name in packaged_configs() if name.startswith(prefix)]


@pytest.mark.parametrize("setup", named("paper/"))
def test_every_row_and_variation_combines_with_every_paper_setup(setup):
    configs = [load_config(f"{setup}+{part}") for part in named("row/") + named("with/")]
    assert len({config.model_dump_json(exclude={"output"}) for config in configs}) == len(configs)


@pytest.mark.parametrize("name", named(("default", "video/", "large", "student")))
def test_the_other_packaged_configs_load(name):
    assert load_config(name).output.name == name.removeprefix("video/")


def test_a_gate_that_has_yet_to_learn_is_never_kept_but_a_tuned_models_start_may_be():
    assert [load_config(name).start_competes for name in ("default", "large")] == [False, False]
    assert load_config("finetune", ["data.mine.train=posts.jsonl"]).start_competes


def test_overrides_are_typed_and_reach_interpolations():
    config = load_config("paper/hfm+with/tuning", ["data_dir=/sets", "stages.tuned.text_lr=1e-5"])
    assert str(config.data["main"].train) == "/sets/hfm/train.jsonl"
    assert [stage.text_lr for stage in config.stages.values()] == [0, 1e-5]


@pytest.mark.parametrize(
    ("name", "overrides", "cause"),
    [
        ("nothing", [], "Packaged: default, default-brands"),
        ("finetune", [], r"needs data\.mine\.train="),
        ("default", ["seed"], "key=value"),
        ("default", ["batch_sise=2"], "batch_sise"),
        ("default", ["batch_size=many"], "batch_size"),
        ("paper/hfm", ["model.fusion.heads=7"], "must divide"),
        ("paper/hfm+row/bert", ["losses.dbcl=1"], "needs `augment`"),
    ],
)
def test_a_bad_config_names_its_cause(name, overrides, cause):
    with pytest.raises(TrainingError, match=cause):
        load_config(name, overrides)


def test_the_command_shows_a_fault_as_one_message(tmp_path):
    done = CliRunner().invoke(app_with(), ["train", "paper/hfm", f"data_dir={tmp_path}"])
    assert done.exit_code == 2
    assert done.stderr == f"Error: {tmp_path}/hfm/train.jsonl: No such file or directory\n"
