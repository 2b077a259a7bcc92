import pytest

from heedful import HeedfulError
from heedful.bot.speech.server import Failed, Server
from heedful.bot.speech.settings import TranscriptionSettings
from tests.support.settings import load
from tests.support.speech import SpeechServer


@pytest.fixture
def server():
    with SpeechServer() as server:
        yield server


async def test_only_the_key_that_the_table_names_is_sent(server, monkeypatch):
    for name in "OPENAI_API_KEY", "HEEDFUL_MODEL_API_KEY", "SPEECH_KEY":
        monkeypatch.setenv(name, f"{name.lower()}\n")
    await Server(TranscriptionSettings(base_url=f"{server.url}/"), []).transcribe(b"a", "audio/ogg")
    whole = TranscriptionSettings(
        base_url=f"{server.url}/audio/transcriptions", api_key_env="SPEECH_KEY", language="pt-BR"
    )
    await Server(whole, ["Hedy", "小海"]).transcribe(b"a", "audio/mp4")
    plain = {"model": "whisper-1", "response_format": "json"}
    assert [(r.path, r.name, r.headers["authorization"], r.fields) for r in server.requests] == [
        ("/v1/audio/transcriptions", "speech.ogg", None, plain),
        (
            "/v1/audio/transcriptions",
            "speech.m4a",
            "Bearer speech_key",
            plain | {"language": "pt", "prompt": "Hedy, 小海"},
        ),
    ]
    monkeypatch.delenv("SPEECH_KEY")
    with pytest.raises(HeedfulError, match="needs SPEECH_KEY"):
        Server(whole, [])


@pytest.mark.parametrize(
    ("answer", "heard"),
    [
        ({"text": " Two\n lines\0", "usage": {"type": "duration", "seconds": 27}}, ("Two lines\ufffd", 27)),
        ({"text": "", "usage": {"type": "tokens", "input_tokens": 14}}, ("", 0)),
        ({"text": "a", "duration": "8.5"}, ("a", 8.5)),
    ],
)
async def test_the_words_and_the_billed_length_are_read(server, answer, heard):
    server.answer = lambda request: (200, answer, {})
    assert await Server(TranscriptionSettings(base_url=server.url), []).transcribe(b"a", "audio/ogg") == heard


@pytest.mark.parametrize(
    ("status", "headers", "again_in_s"),
    [(200, {}, None), (401, {}, None), (307, {"Location": "/v2"}, None), (429, {"Retry-After": "7"}, 7), (503, {}, 2)],
)
async def test_a_failure_quotes_nothing_and_says_whether_to_try_again(server, status, headers, again_in_s):
    server.answer = lambda request: (status, {"error": {"message": "Incorrect key: sk-secret"}}, headers)
    with pytest.raises(Failed) as caught:
        await Server(TranscriptionSettings(base_url=server.url), []).transcribe(b"a", "audio/ogg")
    assert (caught.value.again_in_s, "secret" in str(caught.value), len(server.requests)) == (again_in_s, False, 1)


@pytest.mark.parametrize(
    ("table", "why"),
    [
        ("", "needs base_url"),
        ('name = "whisper-1"', "needs base_url"),
        ('base_url = "http://localhost:1"\nmodel = "whisper-1"', "did you mean 'name'"),
        ('base_url = "http://localhost:1"\napi_key = "sk-secret"', "api_key_env"),
        ('base_url = "http://localhost:1"\napi_key_env = "sk-secret"', "not the key itself"),
        ('base_url = "http://localhost:1"\nlanguage = "English"', 'a code such as "en"'),
        ('base_url = "http://localhost:port"', "cannot be read"),
    ],
)
def test_a_mistake_in_the_table_is_named(tmp_path, table, why):
    (file := tmp_path / "heedful.toml").write_text(f"[transcription]\n{table}")
    with pytest.raises(HeedfulError, match=why) as caught:
        Server(load(file).transcription, [])
    assert "secret" not in str(caught.value)
