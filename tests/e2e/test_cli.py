import subprocess
import sys
import tomllib

import pytest

from heedful.cli import COMMANDS
from tests.support.running import HEEDFUL


def output(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


def test_help_lists_every_command():
    assert set(COMMANDS) <= set(output(HEEDFUL, "--help").split())


def test_the_version_is_the_projects(pytestconfig):
    project = tomllib.loads((pytestconfig.rootpath / "pyproject.toml").read_text())["project"]
    assert output(HEEDFUL, "--version") == f"heedful {project['version']}\n"


def test_no_other_command_looks_the_version_up():
    parse = "import sys; from heedful.cli import build_parser; build_parser(['hook']); print(*sys.modules)"
    assert "importlib.metadata" not in output(sys.executable, "-c", parse).split()


@pytest.mark.parametrize("name", ["threads", "hook"])
def test_the_commands_that_agents_wait_for_load_no_heavy_or_unix_only_library(name):
    loaded = output(sys.executable, "-c", f"import sys, heedful.cli.{name}; print(*sys.modules)").split()
    assert not {"sqlalchemy", "pydantic", "starlette", "telegram", "asyncio", "pwd", "termios"} & set(loaded)


def test_backup_loads_no_sql_toolkit():
    assert (
        "sqlalchemy" not in output(sys.executable, "-c", "import sys, heedful.cli.backup; print(*sys.modules)").split()
    )


def test_bash_completes_commands_and_their_options():
    script = output(HEEDFUL, "completion", "bash")

    def completions(*words):
        call = (
            f"COMP_WORDS=(heedful {' '.join(words)}); COMP_CWORD={len(words)}; _shtab_heedful; echo ${{COMPREPLY[*]}}"
        )
        return output("bash", "--norc", input=f"{script}\n{call}").split()

    assert completions("thr") == ["threads"]
    assert completions("run", "--co") == ["--config"]


def test_a_data_folder_that_cannot_be_made_is_named_in_one_line(tmp_path):
    (taken := tmp_path / "a file").touch()
    env = {"HOME": str(tmp_path), "HEEDFUL_HOME": str(taken)}
    done = subprocess.run([HEEDFUL, "run"], env=env, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (1, f"heedful: cannot use {taken}: File exists\n")
