import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from heedful.agents import INSTALLABLE, VARIABLES
from heedful.agents.setup import jsonc, toml
from heedful.assistants.installing import Plan
from heedful.errors import HeedfulError

THEIRS = {"hooks": [{"type": "command", "command": "date"}]}
KEPT = {
    ".claude/settings.json": json.dumps({"hooks": {"SessionStart": [THEIRS], "Stop": []}}, indent=4),
    ".claude.json": '{"primaryApiKey":"not-for-printing","mcpServers":{}}',
    ".codex/config.toml": '# Mine.\r\nmodel = "a"\r\n\r\n[mcp_servers.docs]  # The wiki.\r\ncommand = "x"\r\n',
    ".gemini/settings.json": '{\r\n\t// Mine.\r\n\t"theme": "Día" // Bright.\r\n}\r\n',
    ".config/opencode/opencode.jsonc": '\ufeff{\n  "mcp": {\n    /* none yet */\n  },\n}\n',
    ".copilot/mcp-config.json": '{\r\n  "mcpServers": {}\r\n}',
    ".cursor/hooks.json": '{"version": 1, "hooks": {"sessionStart": [{"command": "date"}]}}',
    ".cursor/mcp.json": "{}\n",
    ".pi/agent/mcp.json": '{\n\t"mcpServers": {"docs": {"url": "http://127.0.0.1:1"}}\n}\n',
    ".qwen/settings.json": '{\n  "$version": 4 // Mine.\n}\n',
    ".cline/plugins/mine.js": "export default {}",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def snapshot(folder):
    paths = (path for path in folder.rglob("*") if path.relative_to(folder).parts[0] != "heedful")
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in paths}


def read(path):
    return (toml if path.suffix == ".toml" else jsonc).load(path.read_bytes().decode())


def handlers(path):
    return [handler for group in read(path)["hooks"]["SessionStart"] for handler in group["hooks"]]


@pytest.fixture
def moved(monkeypatch, tmp_path):
    """Put heedful somewhere with awkward characters in its path."""

    def move():
        script = tmp_path / "Zoë's $tools" / "heedful"
        script.parent.mkdir()
        script.symlink_to(Path(sys.executable).with_name("heedful"))
        monkeypatch.setattr("sysconfig.get_path", lambda name: str(script.parent))
        return script

    return move


@pytest.mark.parametrize("scope", [(), ("--project",)], ids=["user", "project"])
def test_installing_twice_changes_nothing_and_uninstalling_restores_every_byte(heedful, user, project, scope):
    write(user, KEPT)
    before = snapshot(user), snapshot(project)
    status, printed = heedful("install", *scope)
    assert (status, printed.count(": installed")) == (0, len(INSTALLABLE))
    assert "not-for-printing" not in printed
    installed = snapshot(user), snapshot(project)
    assert (installed[1] != before[1]) == bool(scope)

    assert heedful("install", *scope)[1].count("already installed") == len(INSTALLABLE)
    assert (snapshot(user), snapshot(project)) == installed
    assert heedful("uninstall", *scope)[1].count(": removed") == len(INSTALLABLE)
    assert (snapshot(user), snapshot(project)) == before


@pytest.mark.parametrize("agent", INSTALLABLE)
def test_uninstalling_takes_away_the_files_and_folders_that_were_made(heedful, user, project, agent):
    before = snapshot(user), snapshot(project)
    for words in (("install",), ("install", "--project"), ("uninstall",)):
        status, printed = heedful(*words, agent)
        assert status == 0
    assert "still installed for this project" in printed
    heedful("uninstall", "--project", agent)
    assert (snapshot(user), snapshot(project)) == before


@pytest.mark.parametrize(
    "text", ["{}", '{"version": 1}', '{"hooks": {}}', '{"hooks": {"stop": [{"command": "date"}]}}']
)
def test_a_hook_file_keeps_the_version_that_it_had_or_lacked(heedful, user, text):
    write(user, {".cursor/hooks.json": text})
    heedful("install", "--judge")
    assert read(user / ".cursor/hooks.json").get("version") == (None if "date" in text else 1)
    heedful("uninstall")
    assert (user / ".cursor/hooks.json").read_text() == text


def test_installing_again_lets_codexs_server_see_the_variables_of_newer_agents(heedful, user):
    server = '[mcp_servers.heedful]\ncommand = "/old/heedful"\nargs = ["mcp"]\nenv_vars = ["MINE", "CODEX_HOME"]\n'
    write(user, {".codex/config.toml": server})
    heedful("install")
    variables = read(user / ".codex/config.toml")["mcp_servers"]["heedful"]["env_vars"]
    assert (variables[0], sorted(variables[1:])) == ("MINE", sorted(["HEEDFUL_HOME", *VARIABLES]))


def test_only_the_agents_that_are_here_are_set_up(heedful, user):
    status, printed = heedful("install")
    assert status == 1
    assert "found no coding agent" in printed
    (user / ".gemini").mkdir()
    assert heedful("install")[0] == 0
    assert {path.name for path in snapshot(user)} == {".gemini", "settings.json"}


def test_a_dry_run_shows_the_changes_and_makes_none(heedful, user):
    write(user, KEPT)
    before = snapshot(user)
    printed = heedful("install", "--dry-run")[1]
    assert "+ hooks.SessionStart[1] = " in printed
    assert "+ mcp_servers.heedful = " in printed
    assert snapshot(user) == before


def test_each_timeout_is_ten_seconds_in_its_agents_own_unit(heedful, user):
    write(user, KEPT)
    heedful("install")
    files = (".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json")
    assert [handlers(user / name)[-1]["timeout"] for name in files] == [10, 10, 10_000]


def test_folders_named_by_variables_are_used(heedful, user, tmp_path, monkeypatch):
    for variable in (*VARIABLES, "XDG_CONFIG_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "elsewhere"))
    for agent in INSTALLABLE.keys() - {"cursor"}:  # Its variable moves only its logs.
        assert heedful("install", agent)[0] == 0
    made = {str(path.relative_to(tmp_path / "elsewhere")) for path in (tmp_path / "elsewhere").rglob("*")}
    assert {".claude.json", "hooks.json", ".gemini/settings.json", "opencode/plugins/heedful.js"} <= made
    assert not snapshot(user)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (".codex/hooks.json", '{\n"hooks": {\n', "line 3"),
        (".codex/hooks.json", "[]", "one JSON object"),
        (".codex/hooks.json", '{"hooks": []}', "hooks should be an object"),
        (".codex/hooks.json", '{"hooks": {"SessionStart": {}}}', "hooks.SessionStart should be a list"),
        (".codex/hooks.json", "{}".encode("utf-16"), "not UTF-8"),
        pytest.param(".codex/hooks.json", "[" * 100_000, "nests too deeply", id="deep"),
        (".codex/hooks.json/inside", "", "not a regular file"),
        (".codex/config.toml", "model = \n", "line 1"),
        (".codex/config.toml", '[mcp_servers.heedful]\nurl = "http://127.0.0.1:1"\n', "some other server"),
    ],
)
def test_one_bad_file_leaves_its_agent_untouched_and_holds_up_no_other(heedful, user, name, content, cause):
    write(user, {name: content, ".gemini/settings.json": ""})
    before = snapshot(user / ".codex")
    status, printed = heedful("install")
    assert status == 1
    assert cause in printed
    assert snapshot(user / ".codex") == before
    assert handlers(user / ".gemini/settings.json")


def test_a_file_that_the_agent_itself_cannot_read_is_pointed_out(heedful, user):
    write(user, {".claude/settings.json": '{\n  "model": "opus" // Mine.\n}\n'})
    assert "until you remove the comment on line 2" in heedful("install")[1]
    assert '"opus", // Mine.' in (user / ".claude/settings.json").read_text()


def test_a_link_into_dotfiles_stays_a_link_and_keeps_its_permissions(heedful, user):
    write(user, {"dotfiles/gemini.json": "{}\n"})
    (user / "dotfiles/gemini.json").chmod(0o640)
    (user / ".gemini").mkdir()
    (user / ".gemini/settings.json").symlink_to("../dotfiles/gemini.json")
    before = snapshot(user)
    heedful("install")
    assert handlers(user / "dotfiles/gemini.json")
    assert {path: mode for path, (mode, _) in snapshot(user).items()} == {p: mode for p, (mode, _) in before.items()}
    heedful("uninstall")
    assert snapshot(user) == before


def test_a_file_in_a_folders_place_matters_only_to_an_install_there(heedful, project):
    write(project, {".codex": ""})
    assert heedful("doctor")[0] == 0
    assert "a folder is needed" in heedful("install", "codex", "--project")[1]


def test_a_read_only_file_is_not_replaced(heedful, user):
    write(user, {".codex/config.toml": ""})
    (user / ".codex/config.toml").chmod(0o444)
    before = snapshot(user)
    assert "read-only" in heedful("install")[1]
    assert snapshot(user) == before


def test_a_change_that_the_agent_made_meanwhile_is_not_overwritten(user):
    write(user, {".gemini/settings.json": "{}"})
    plan = Plan(INSTALLABLE["gemini"], None)
    plan.add(judge=False)
    write(user, {".gemini/settings.json": '{"theme": "new"}'})
    before = snapshot(user)
    with pytest.raises(HeedfulError, match="changed by another program"):
        plan.save()
    assert snapshot(user) == before


def test_after_heedful_moves_only_the_commands_change(heedful, user, logs, moved):
    write(user, KEPT)
    heedful("install")
    settings = user / ".claude/settings.json"
    settings.write_text(settings.read_text().replace('"timeout": 10', '"timeout": 30'))
    script = moved()
    assert heedful("install")[1].count("    ~ ") == 18
    theirs, ours = handlers(settings)
    assert (theirs, ours["timeout"]) == (THEIRS["hooks"][0], 30)
    assert read(user / ".codex/config.toml")["mcp_servers"]["heedful"]["command"] == str(script)
    assert "which is not there" not in heedful("doctor")[1]

    logs.interrupted("Add a retry to the uploader")
    assert b"uploader" in subprocess.run(ours["command"], shell=True, input=b"{}", capture_output=True).stdout
    script.unlink()
    assert subprocess.run(ours["command"], shell=True, capture_output=True).returncode == 0


def test_without_its_script_heedful_runs_as_a_module_that_the_repository_cannot_shadow(
    heedful, user, project, logs, monkeypatch
):
    monkeypatch.setattr("sysconfig.get_path", lambda name: str(project))
    heedful("install", "claude-code")
    write(project, {"argparse.py": "raise SystemExit('shadowed')"})
    logs.interrupted("Add a retry to the uploader")
    (hook,) = handlers(user / ".claude/settings.json")
    assert shlex.split(hook["command"])[0] == sys.executable
    assert b"uploader" in subprocess.run(hook["command"], shell=True, input=b"{}", capture_output=True).stdout
    assert ": removed" in heedful("uninstall")[1]


def test_what_the_person_added_since_survives_uninstalling(heedful, user):
    heedful("install", "claude-code")
    path = user / ".claude/settings.json"
    settings = read(path)
    settings["hooks"]["SessionStart"][0]["hooks"] += THEIRS["hooks"]
    path.write_text(json.dumps(settings | {"model": "opus"}))
    heedful("uninstall")
    assert read(path) == {"hooks": {"SessionStart": [THEIRS]}, "model": "opus"}


def test_a_command_that_the_person_built_around_the_hook_is_neither_doubled_nor_removed(heedful, user):
    own = {"type": "command", "command": "direnv exec . heedful hook claude-code"}
    write(user, {".claude/settings.json": json.dumps({"hooks": {"SessionStart": [{"hooks": [own]}]}})})
    heedful("install")
    assert "a command of your own" in heedful("uninstall")[1]
    assert handlers(user / ".claude/settings.json") == [own]


def test_someone_elses_plugin_of_the_same_name_is_left_alone(heedful, user):
    write(user, {".config/opencode/plugins/heedful.js": "export default {}"})
    before = snapshot(user)
    assert heedful("install")[0] == 1
    heedful("uninstall")
    assert snapshot(user) == before
