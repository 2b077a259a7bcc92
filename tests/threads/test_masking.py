import pytest

from heedful.threads import Objective, Record, mask, reduce
from tests.threads.talk import replies, says

RANDOM = "q7Zr2Lm9Xv4Tb8Nc1Kd6Wf3Hs5Jg0PyAeUo"


@pytest.mark.parametrize(
    "template",
    [
        *("use sk-ant-api03-{}", "sk-proj-{}", "ghp_{}", "github_pat_{}", "xoxb-12-{}", "sk_live_{}", "hf_{}"),
        *("AIza{}", "bot 123456789:{}", "eyJhbGciOiJI.eyJzdWIiOiIx.{}", "Authorization: Bearer {}", "密钥是{}"),
        *("postgres://app:{}@db/x", "export DB_PASSWORD={}", '{{"api_key": "{}"}}', "aws_secret_access_key = {}"),
        *("my password is {}", "--token {}", "the token: {}", "curl -u me:{} x", "https://x.test/?token={}&a=1"),
        *(
            "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
            "令牌ghp_{}无效",
            "api key {}",
            "try {} here",
            "Cookie: sid={}",
            "mysql -u root -p{}",
            "AccountKey={}==;",
        ),
    ],
)
def test_a_secret_is_masked_everywhere_in_the_state(template):
    text = template.format(RANDOM)
    state = reduce(
        [says(text), replies(f"Is {text} right?"), says(f"yes, {text}"), Record("error", text)], [Objective(text)]
    )
    assert RANDOM[4:16] not in repr(state)
    assert "[masked]" in state.threads[-1].full
    assert mask(mask(text)) == mask(text)


@pytest.mark.parametrize(
    "text",
    [
        *("the token bug came in 9fceb02d0ae598e95dc970b74767f19372d61af8", "key user_session_cache_v2_entries"),
        *("http://localhost:3000?to=a@b.test", "the login form -parameters"),
        *("tests pass: 120/120", "pwd: /srv/app2/x", "password = hash256(raw)", "\x1b[31mfailed\x1b[0m"),
        *("https://registry.test/@scope/pkg", "http://[::1]:80/a@b", "the password needs base64", "ssh://git@host/x"),
        *("the token is expired", "password: string", "add a password reset page", "set max_tokens=4096"),
        *("revert 9fceb02d0ae598e95dc970b74767f19372d61af8", "API_KEY=$API_KEY", "token = lexer.next()"),
        *(
            "see task-management-and-scheduling",
            "https://example.com:8080/a@b",
            "sort_key=name",
            "rename getUserAccountByIdV2Handler",
            f"read https://docs.test/d/{RANDOM}/edit",
            "session 3F2504E0-4f89-11d3-9a0c-0305e82c3301",
            "密码重置页面有问题",
        ),
    ],
)
def test_ordinary_text_is_not_masked(text):
    assert mask(text) == text


def test_clipping_a_reply_leaves_no_half_of_a_key():
    key = "-----BEGIN PRIVATE KEY-----\n" + f"{RANDOM}\n" * 60 + "-----END PRIVATE KEY-----"
    assert RANDOM not in repr(reduce([says("Make a key"), replies(key)]))


@pytest.mark.parametrize(
    "template",
    [
        *("my key {}", "the api key is: {}", "**token**: `{}`", 'auth\\": \\"{}', "APIキーは{}です", "token:\n{}"),
        *("https://a.test/?sig={}&x=1", "https://{}@errors.test/1", "shpat_{}", "{}-us12", "Schlüssel: {}"),
    ],
)
def test_a_hexadecimal_key_is_known_by_its_label_or_its_place(template):
    assert mask(template.format("9f8e7d6c5b4a3928" * 2)).count("9f8e") == 0


@pytest.mark.parametrize(
    "template",
    [
        *("pw: {}", "**Password:** `{}`", "the password for admin is {}", "パスワードは「{}」です", "Kennwort: {}"),
        *("sshpass -p {} ssh a", "docker login -u me -p {}", "IDENTIFIED BY '{}'", "postgres://u:a/{}@db/x"),
        *("password: \x1b[1m{}\x1b[0m", "password=ä{}", "<password>{}</password>"),
        *('password="horse42 {}"', "password=horse42;{}", "password=Passwört{}"),
    ],
)
def test_a_password_is_masked_however_it_is_introduced(template):
    masked = mask(template.format("Tr0ub4dor3x"))
    assert "b4dor" not in masked
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "template",
    [
        *("the password is {}", "My password is {}. Log in", "the password is {}, then deploy", "password's {}!"),
        *("the wifi password is {} and the name is Guest", "the password for the staging db is {}\nTry it"),
        *('the passphrase is "correct {} staple"', "password is `{}` there", "I changed the password to {}"),
        *(
            "log in as user bob with password {}",
            "das Passwort ist {}",
            "a senha é {}",
            "密码是{}，请登录",
            "пароль {}",
        ),
        *("パスワードは{}です", "the password is: {}", "the password is now {} (temporary)"),
    ],
)
@pytest.mark.parametrize("word", ["swordfish", "hunter2", "Open-Sesame"])
def test_a_password_that_is_a_plain_word_is_masked(template, word):
    masked = mask(template.format(word))
    assert word not in masked
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        *("the password is wrong", "the password is missing.", "when the password is empty, show an error"),
        *("the password is stored in the vault", "the password is too short", "the password is case sensitive"),
        *("check that the password is hashed and salted", "the password is visible on screen", "a senha é inválida"),
        *("set the password to null", "das Passwort ist falsch", "密码是错的", "the password is `$DB_PASSWORD`"),
        *("add a username and password form", "the password is never checked", "the password is os.environ['P']"),
    ],
)
def test_talk_about_a_password_is_not_masked(text):
    assert mask(text) == text
