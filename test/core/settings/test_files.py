import pytest

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.alignment import parse_start_poses
from comnsense_ros.core.settings.files import dump_settings, load_settings, override


def loaded(tmp_path, content):
    path = tmp_path / "mine.yaml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_settings(path)


def test_what_is_dumped_loads_again(tmp_path):
    changes = {"device.max_range": 7.5, "grammar.enabled": False, "recording.world_frame": "no"}
    settings = override(Settings(), changes)
    assert (settings.device.max_range, settings.grammar.enabled) == (7.5, False)
    assert loaded(tmp_path, dump_settings(settings)) == settings


@pytest.mark.parametrize(
    "content",
    [
        "device:\n  max_range: 10\n",
        "device:\r\n  max_range: 1e1  # metres\r\n",
        '---\ndevice: {max_range: "10.0"}\ngrammar:\n',
        "device:\n  max_range: 10\n".encode("utf-8-sig"),
        "device:\n  max_range: 10\n".encode("utf-16"),
    ],
)
def test_files_as_people_save_them_give_the_same_digest(tmp_path, content):
    expected = override(Settings(), {"device.max_range": 10.0})
    assert loaded(tmp_path, content).device_digest() == expected.device_digest()
    assert expected.device_digest() != Settings().device_digest()


def test_an_empty_file_changes_nothing(tmp_path):
    assert loaded(tmp_path, "# nothing yet\n") == Settings()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "device:\n  max_rnage: 5\n",
            "line 2: device: unknown key 'max_rnage'; did you mean max_range",
        ),
        ("devise:\n  max_range: 5\n", "line 1: unknown key 'devise'; did you mean device"),
        ("device:\n\n  max_range: 500\n", "line 3: device.max_range: '500' lies outside"),
        ("device:\n  max_range: 2,5\n", "line 2: device.max_range: expected a number"),
        ("device:\n  max_range: .nan\n", "line 2: device.max_range: expected a number"),
        ("device:\n  max_range:\n", "line 2: device.max_range: expected a number"),
        ("grammar:\n  seed: 1.5\n", "line 2: grammar.seed: expected a whole number"),
        ("grammar:\n  enabled: maybe\n", "line 2: grammar.enabled: expected true or false"),
        ("grammar:\n  seed: 1\n  seed: 2\n", "line 3: grammar: 'seed' is given twice"),
        ("grammar:\n  seed:1\n", "line 2: grammar: expected lines of `key: value`"),
        ("grammar:\n\tseed: 1\n", "line 2: is not valid YAML.*use spaces"),
        ("grammar:\n  seed:\xa01\n  learn: no\n", "not valid YAML.*line 2 has a no-break space"),
        ("alignment:\n  start_poses: a=1\n", "line 2: alignment.start_poses: expected NAME="),
        ("[" * 5000, "nested too deeply"),
        ("#" * 1_000_001, "over the limit"),
        (b"# \xe9\n", "not UTF-8"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_name_the_key_and_line(tmp_path, content, message):
    with pytest.raises(SettingsError, match=f"mine.yaml.*{message}") as raised:
        loaded(tmp_path, content)
    assert "\n" not in str(raised.value)


def test_a_misspelt_override_is_an_error():
    with pytest.raises(SettingsError, match=r"did you mean grammar\.seed"):
        override(Settings(), {"grammar.sead": 1})


def test_start_poses_are_in_degrees_and_names_stay_text():
    poses = parse_start_poses("a=b = 1, -2, 180; phone=0,0,0,3.2;")
    assert poses["a=b"] == pytest.approx((1, -2, 3.14159265, None))
    assert poses["phone"].z == 3.2
