"""What a shell command is taken to have done."""

import shlex

import pytest

from heedful.agents.logs.shell import effects

RESUME, COMMIT = "heedful threads resume 1f0c93ab", "git commit -am Retry"


@pytest.mark.parametrize("command", [RESUME, f"{RESUME} && {COMMIT}", f"{COMMIT}; {RESUME}"])
def test_a_resumed_thread_is_noticed_whatever_else_the_command_does(command):
    assert effects(command).resumed == "1f0c93ab"


@pytest.mark.parametrize("command", [RESUME, COMMIT, "git add a.py", "echo 1 > a.py", "gh pr create"])
def test_a_command_has_the_same_effects_inside_another_shell(command):
    assert effects(f"cd web && bash -c {shlex.quote(command)}") == effects(f"cd web && {command}")
