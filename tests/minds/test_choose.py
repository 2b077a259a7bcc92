import json
import subprocess
import sys

import pytest

from heedful.errors import HeedfulError
from heedful.minds.choose import find_model, open_mind


@pytest.mark.parametrize(
    ("keys", "libraries", "start"),
    [
        ("", "anthropic openai claude_agent_sdk", None),
        ("ANTHROPIC_API_KEY OPENAI_API_KEY", "anthropic openai claude_agent_sdk", "anthropic"),
        ("ANTHROPIC_API_KEY OPENAI_API_KEY", "openai claude_agent_sdk", "claude-code"),
        ("ANTHROPIC_API_KEY OPENAI_API_KEY", "openai", "openai"),
        ("GEMINI_API_KEY", "openai", None),
        ("CLAUDE_CODE_OAUTH_TOKEN", "claude_agent_sdk", "claude-code"),
    ],
)
def test_a_model_is_found_only_if_it_can_run(tmp_path, keys, libraries, start):
    found = find_model(dict.fromkeys(keys.split(), "key"), tmp_path, libraries.split().__contains__)
    assert (found and found.partition(":")[0]) == start


def test_having_run_claude_code_is_not_a_login(tmp_path):
    (tmp_path / ".claude.json").write_text("{}")
    assert find_model({"OPENAI_API_KEY": ""}, tmp_path) is None

    (tmp_path / ".claude.json").write_text(json.dumps({"oauthAccount": {"accountUuid": "1"}}))
    assert find_model({}, tmp_path) == "claude-code"
    assert find_model({}, tmp_path, lambda library: False) is None


@pytest.mark.parametrize("key", ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY", "DEEPSEEK_API_KEY"])
async def test_the_model_that_is_found_opens(tmp_path, monkeypatch, key):
    monkeypatch.setenv(key, "dummy")
    await open_mind(find_model({key: "dummy"}, tmp_path), None).close()


@pytest.mark.parametrize(
    ("name", "base_url", "words"),
    [
        ("llama3", None, "Unknown model: llama3.*base_url"),
        ("opnai:gpt-6.1-terra", None, "Did you mean 'openai:gpt-6.1-terra'"),
        ("openai:gpt-6.1-terra", None, "needs OPENAI_API_KEY"),
        ("anthropic:claude-sonnet-5-6", None, "needs ANTHROPIC_API_KEY"),
        ("groq:any", None, r"pip install 'pydantic-ai-slim\[groq\]'"),
        ("claude-code", None, "log in"),
        ("claude-code", "http://127.0.0.1:1/v1", "one that the server has"),
        ("llama3", "http://me:pw@localhost/v1", "HEEDFUL_MODEL_API_KEY"),
        ("llama3", "localhost:11434", "must be a URL"),
        ("llama3", "http://localhost:port", "must be a URL"),
    ],
)
def test_a_model_that_cannot_run_gives_one_clear_line(name, base_url, words):
    with pytest.raises(HeedfulError, match=words) as caught:
        open_mind(name, base_url)
    assert "\n" not in str(caught.value)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "claude_agent_sdk", None)
    with pytest.raises(HeedfulError, match="pip install 'claude-agent-sdk"):
        open_mind("claude-code", None)


def test_choosing_imports_no_minds_library():
    code = "import sys, heedful.minds.choose; sys.exit(bool({'pydantic_ai', 'claude_agent_sdk'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
