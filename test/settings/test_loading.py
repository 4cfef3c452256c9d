"""Settings as people save them."""

import pytest

from agent3d_ros import InputError, load_settings

SETTINGS = "views: 12\nroom: 1.10\nvlm_cache: false\nfrom_s: 30\nintrinsics: 525,525,319.5,239.5\n"


@pytest.mark.parametrize(
    "content",
    [
        SETTINGS,
        SETTINGS.replace("\n", "\r\n").encode("utf-8-sig"),
        SETTINGS.encode("utf-16"),
        "---\nviews: 012\nroom: '1.10'\nvlm-cache: no\nfrom: 3e1\nseed:\nintrinsics: [525, 525, 319.5, 239.5]",
    ],
)
def test_settings_read_the_same_however_they_were_saved(saved, content):
    assert load_settings(saved(".yaml", content)).model_dump(exclude_defaults=True) == {
        "views": 12,
        "room": "1.10",
        "vlm_cache": False,
        "from_s": 30,
        "intrinsics": "525,525,319.5,239.5",
    }


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("veiws: 3", "Did you mean 'views'"),
        ("veiws:", "Did you mean 'views'"),
        ("vlm_model: other", "twice"),
        ("vlm-model: other", "twice"),
        ("views: yes", "cannot be 'yes'"),
        ("max_depth_m: 4,5", "cannot be '4,5'"),
        ("intrinsics: 0,0,320,240", "fx,fy,cx,cy"),
        ("\tviews: 3", "no tabs"),
        ('labels: "C:\\Users\\me\\labels.txt"', "single quotes"),
        ('vlm_api_key: "sk-secret', "YAML"),
        ("/**: {ros__parameters: {views: 3}}", "params_file"),
        (b"room: caf\xe9", "UTF-8"),
    ],
)
def test_a_bad_setting_is_named_by_its_line(saved, line, message):
    path = saved(".yaml", b"vlm_model: m\n" + (line if isinstance(line, bytes) else line.encode()))
    with pytest.raises(InputError, match=f"réglages .yaml, line 2.*{message}") as error:
        load_settings(path)
    assert "sk-secret" not in str(error.value)


@pytest.mark.parametrize("url", ["http://[::1/v1", "http://127.0.0.1:port/v1"])
def test_a_malformed_url_is_bad_input(url):
    with pytest.raises(InputError, match="--vlm-url"):
        load_settings(vlm_model="m", vlm_url=url)
