import pytest

from heedful import HeedfulError
from heedful.agents.setup.files import Settings as AgentSettings
from tests.support.settings import load

DOTTED = "a." * 100_000 + "a"
TOO_LARGE = {
    "key": (f"{DOTTED} = 1", "20 parts"),
    "header": (f"[{DOTTED}]", "20 parts"),
    "list of tables": (f"[[{DOTTED}]]", "20 parts"),
    "inline": (f"x = {{{DOTTED} = 1}}", "20 parts"),
    "quoted": ("\"=\" . ']'\t." * 50_000 + "a = 1", "20 parts"),
    "after strings": (f'a = """\n\\""" \'""""\nb = \'\'\'\\\'\'\' # """\n{DOTTED} = 1', r"20 parts \(at line 4\)"),
    "lists": ("x = " + "[" * 100_000, "20 deep"),
    "tables": ("x = " + "{a = " * 100_000, "20 deep"),
    "many keys": ("".join(f"k{n}{'.a' * 19} = 1\n" for n in range(11_000)), "200,000 keys"),
    "number": ("x = 0x" + "f" * 200_000, "2,000 characters"),
    "size": ("#" * 5_000_001, "5,000,000 characters"),
}


@pytest.mark.parametrize("read", [load, AgentSettings])
@pytest.mark.parametrize("case", TOO_LARGE)
def test_toml_past_a_limit_is_refused_by_name(tmp_path, read, case):
    text, limit = TOO_LARGE[case]
    (path := tmp_path / "config.toml").write_text(text)
    with pytest.raises(HeedfulError, match=limit):
        read(path)


@pytest.mark.parametrize("quote", ['"', "'", '"""', "'''"])
def test_long_text_and_long_lists_are_taken(tmp_path, quote):
    persona = f"{DOTTED} # " + "[{=" * 1000
    ids = list(range(1, 5001))
    (path := tmp_path / "heedful.toml").write_text(
        f"# {DOTTED}\npersona = {quote}{persona}{quote}\n[circles]\nteam = {ids}"
    )
    settings = load(path)
    assert (settings.persona, len(settings.members["team"])) == (persona, 5000)
