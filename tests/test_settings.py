import pytest

from radar_qc.errors import UsageError
from radar_qc.settings import RADAR_ID, Config, site_key
from radar_qc.volume import Site


def load(tmp_path, text, **flags):
    (path := tmp_path / "radar-qc.toml").write_text(text)
    return Config.load(path, **flags)


def test_a_flag_beats_a_variable_which_beats_a_radars_section_which_beats_the_top(tmp_path, monkeypatch):
    text = "threshold = 0.1\n[radar.hill]\nthreshold = 0.2"
    assert [load(tmp_path, text).settings(radar).threshold for radar in ("other", "hill")] == [0.1, 0.2]
    monkeypatch.setenv("RADAR_QC_THRESHOLD", "0.3")
    assert load(tmp_path, text).settings("hill").threshold == 0.3
    assert load(tmp_path, text, threshold=0.4).settings("hill").threshold == 0.4


def test_aliases_join_a_radars_names_but_a_name_alone_does_not(tmp_path):
    config = load(tmp_path, '[radar.hill]\naliases = ["a_1.00N_2.00W", "B_1.00n_2.00w"]')
    sites = Site("A", 1, -2, 0), Site("b", 1.001, 358, 0), Site("A", 5, -2, 0)
    assert list(map(config.radar_id, sites)) == ["hill", "hill", "a_5.00N_2.00W"]


@pytest.mark.parametrize("name", ["../../etc", "<script>", "", "รอบ", "x" * 500])
def test_any_site_name_gives_a_safe_key(name):
    assert RADAR_ID.fullmatch(site_key(Site(name, -89.999, 179.999, 0)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("treshold = 0.4", "no setting 'treshold' here; did you mean 'threshold'"),
        ("format = 'hdf5'", "format: must be one of .*odim"),
        ("preset = 'best'", "preset: must be one of default, paper"),
        ("threshold = 'high'", "threshold: expected a number, got text$"),
        ("[radar.a]\nthreshold = 40", r"\[radar.a\]: threshold"),
        ("threshold = 0,4", "line 1"),
        ("[radar.omkoi_17.80N_98.43E]", "needs quotes"),
        ('[radar."../a"]', "use up to 80 letters"),
        ('[radar.a]\naliases = ["x"]\n[radar.b]\naliases = ["x"]', "x is an alias of both a and b"),
    ],
)
def test_a_wrong_file_is_named_with_the_cause(tmp_path, text, cause):
    with pytest.raises(UsageError, match=rf"radar-qc\.toml: .*{cause}"):
        load(tmp_path, text)


def test_a_wrong_flag_or_variable_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    with pytest.raises(UsageError, match=r"^options: threshold: .*< 1"):
        load(tmp_path, "", threshold=50)
    monkeypatch.setenv("RADAR_QC_PRESET", "best")
    with pytest.raises(UsageError, match=r"^RADAR_QC_PRESET: "):
        load(tmp_path, "")


def test_a_section_applies_in_any_letter_case_and_one_that_cannot_apply_is_named(tmp_path, caplog):
    config = load(tmp_path, '[radar."A_1.00n_2.00w"]\nthreshold = 0.2\n[radar.hill]\naliases = ["Hill"]')
    assert config.settings(config.radar_id(Site("A", 1, -2, 0))).threshold == 0.2
    assert ["[radar.hill] applies to no radar" in message for message in caplog.messages] == [True]
