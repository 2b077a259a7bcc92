"""Making a person's text safe to keep and to show."""

import re
from functools import cache, lru_cache
from itertools import pairwise

MASK = "[masked]"
TITLE_CHARS = 100

_VALUE = r"""(?P<secret>(?<=")[^"\n]{4,}(?=")|(?<=')[^'\n]{4,}(?=')|(?:[!#-&(-+\--:<-_a-~À-ÿ]|[,;](?=\w)){4,})"""
_NAME = (
    r"(?:pass(?:word|wd|phrase|wort)|secret|token|credentials?|[_-](?:key|pass|pwd)"
    r"|(?:api|access|private|account)key)(?:_base)?"
)

_GAP = r"""(?:[\s"'`*\\>:=：「“是为は는]|\b(?:is|ist|lautet|est|es|é)\b){1,12}"""
"""What people and markup put between a label and its value."""
_KEY_LABEL = rf"(?i)(?:key|token|secret|auth|authorization|sig|signature|chave|clave|schlüssel|ключ|令牌|キー){_GAP}$"
_PASSWORD_WORDS = ("kennwort", "mot de passe", "senha", "contraseña", "пароль", "密码", "パスワード", "비밀번호")
_PASSWORD = (
    rf"(?i:pass(?:word|wd|phrase|wort)|\b(?:pass|pwd?)(?=[:=])|identified by|{'|'.join(_PASSWORD_WORDS)})"
    rf"(?: (?:for|do|de|für) \S{{1,40}})?{_GAP}"
    r"""(?![$/~<{\[])(?=\S{0,60}\d)(?=\S{0,60}[A-Za-z])"""
    r"""(?P<secret>(?:(?=[!-\u052f])[^\s"'`<\\,;()]){6,200}+)(?!\()"""
)
_COLOUR = r"\x1b\[[\d;]{0,40}[mK]"

_LONG_WORD = r"(?a)(?<![\w+/.-])\w[\w+/-]{23,}+(?!\.\w)"
_NOT_PASSWORDS = ("string", "text", "true", "false", "none", "null", "required", "password", "optional", "varchar")

# Each pattern is compiled only when the lowercased text holds one of its hints, which few asks do.
_SECRETS = (
    (("private key",), r"(?s)(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:.*?-----END [A-Z ]*-----|.*))"),
    (
        ("sk-", "k_live_", "k_test_", "whsec_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-", "xox"),
        r"(?a)\b(?P<secret>(?:sk-(?=[\w-]{0,40}[\dA-Z]|ant-|proj-|\w{20})|[sr]k_(?:live|test)_|whsec_|gh[pousr]_"
        r"|(?:github|dckr)_pat_|glpat-|xox[a-z]-)[\w-]{12,})",
    ),
    (
        ("akia", "asia", "aiza", "ya29.", "gocspx-", "npm_", "hf_", "gsk_", "xai-", "sbp_", "pypi-", "sg.", "xapp-"),
        r"(?a)\b(?P<secret>A[KS]IA[A-Z\d]{16}|(?:AIza|GOCSPX-|pypi-Ag|xapp-)[\w-]{20,}|(?:ya29|SG)\.[\w.-]{30,}"
        r"|(?:npm_|hf_|gsk_|xai-|sbp_)[A-Za-z\d]{28,})",
    ),
    (
        ("shpat_", "shpss_", "_v1_", "dapi", "lin_api_", "key-", "-us"),
        r"(?a)\b(?P<secret>(?:shp(?:at|ss)_|do[por]_v1_|dapi|lin_api_|key-)[A-Za-z\d]{32,}|[a-f\d]{32}-us\d+)",
    ),
    (("eyj",), r"(?a)(?<![\w-])(?P<secret>eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"),
    ((":",), r"(?a):(?<=\d{6}:)(?P<secret>[\w-]{30,})"),
    (
        ("://",),
        r"://(?:[^\s:/@]{0,200}:(?!\d+[/?]|[^\s@]{0,200}\]|/)|(?=\w{24,200}@))(?P<secret>\S{1,200}?)@(?![^\s/]*@)",
    ),
    (("hooks",), r"(?a)(?:hooks\.slack\.com/\w+|/api/webhooks)/(?P<secret>[\w/-]{16,})"),
    (
        ("bearer", "authorization"),
        r"(?ai)\b(?:bearer|authorization\W{1,4}(?:basic|token)) +(?P<secret>[\w.~+/=-]{12,})",
    ),
    (("akia", "asia"), r"(?a)(?<![\w+/.-])(?P<secret>(?=[a-z\d]*[A-Z])[A-Za-z\d][A-Za-z\d+/]{39})(?![\w+/.])"),
    (("cookie:",), r"(?i)cookie: (?P<secret>[\w.-]{1,80}=[^\n\"']{8,})"),
    (("mysql",), r"mysql[^\n]{0,200}? -p(?P<secret>[!-~]{4,})"),
    (
        ("sshpass", " login ", "redis-cli"),
        r"(?:sshpass|(?:docker|podman|az|registry) login|redis-cli)(?: \S+){0,6}? -[pa] ?(?P<secret>[!-~]{6,})",
    ),
    (("curl",), r"""(?:\s-u|--user)[ =]["']?[^\s:]{1,100}:(?P<secret>[^\s"']+)"""),
    (
        ("passw", "passph", "_pass", "-pass", "secret", "token", "credential", "key", "pwd"),
        rf"""(?i)(?:{_NAME}["']?(?:[ \t]{{0,8}}(?:=>|:=|[:=：])|(?: is| ist))|--{_NAME}|(?:api|access|secret) key"""
        rf"""(?: is|:)?|password|token(?= ))[ \t]{{0,8}}(?<=[\s:=：>])["']?{_VALUE}""",
    ),
    (
        ("密码", "密钥", "パスワード", "トークン", "비밀번호", "senha", "contraseña", "пароль"),
        rf"""(?i)(?:密码|密钥|パスワード|トークン|비밀번호|senha|contraseña|пароль)"""
        rf"""[ :：=是はé는]{{1,4}}["']?{_VALUE}""",
    ),
    # Last, since it stops at a space or a comma, where those above take the whole value.
    (("passw", "passph", "pass:", "pass=", "pw:", "pw=", "pwd", "identified by", *_PASSWORD_WORDS), _PASSWORD),
)


def mask(text: str) -> str:
    """The text with each key, token and password replaced."""
    if not text.isascii():
        text = text.encode(errors="replace").decode()  # Agents that cut an emoji in half leave lone surrogates.
    if "\x1b[" in text and (bare := _compiled(_COLOUR).sub("", text)) != text and (masked := _masked(bare)) != bare:
        return masked  # Pasted output is often coloured between a label and its value.
    return _masked(text)


def _masked(text: str) -> str:
    lowered = text.lower()
    for hints, pattern in _SECRETS:
        for hint in hints:
            if hint in lowered:
                text = _compiled(pattern).sub(_hide, text)
                break
    return _compiled(_LONG_WORD).sub(_hide_if_random, text)


mask_name = lru_cache(maxsize=1024)(mask)
"""For paths and branches, which repeat."""


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _hide(match: re.Match[str]) -> str:
    before, value = match.string[match.start() : match.start("secret")], match["secret"]
    if value.startswith(MASK) or (match.re.pattern.endswith(_VALUE) and not _could_be_secret(before, value)):
        return match[0]
    return before + MASK + match.string[match.end("secret") : match.end()]


def _hide_if_random(match: re.Match[str]) -> str:
    """A key of no known make changes between digits and cases far more often than a name or a hash does."""
    word = match[0]
    if not any(map(str.isdigit, word)):
        return word
    changes = sum((a.islower() and b.isupper()) or a.isdigit() != b.isdigit() for a, b in pairwise(word))
    if not (word.islower() or word.isupper()) and changes >= 0.3 * len(word) and word.count("-") < 4:
        return MASK
    # In one case it could be a hash or an id, so only a label tells.
    before = match.string[max(match.start() - 40, 0) : match.start()]
    return MASK if changes >= 0.2 * len(word) and _compiled(_KEY_LABEL).search(before) else word


def _could_be_secret(before: str, value: str) -> bool:
    """Tell `password: hunter2` from `password: string` and `the token is expired`."""
    name, word = before.lower(), value.rstrip(".!?:)")
    reference = value.startswith(("$", "<", "{", "process.env", "os.environ", "./", "~/"))
    if reference or (value.startswith("/") and value.islower()) or word.lower() in _NOT_PASSWORDS:
        return False
    if "key" in name and len(word) < 12 and word.replace("_", "").isalpha():
        return False
    labelled = any(sign in before for sign in ":=：")
    if labelled and before.endswith(("'", '"')):
        return True
    if "(" in value and value.endswith((")", "(")):
        return False
    if (before.endswith("=") and " " not in before) or (labelled and "pass" in name):
        return True
    if labelled or "pass" in name:
        return len(word) >= 20 or not all(c.isalpha() or c in "._-/" for c in word)
    return len(word) >= 10 and any(map(str.isdigit, word))


_UNSAFE = dict.fromkeys(
    [*range(9), *range(11, 32), *range(127, 160), *range(0x2028, 0x202F), *range(0x2066, 0x206A)], "\ufffd"
)


def printable(text: str) -> str:
    """The text with nothing in it that a terminal would obey, or that would reorder the line around it."""
    return text.replace("\r\n", "\n").translate(_UNSAFE).encode(errors="replace").decode()


def one_line(text: str, chars: int) -> str:
    line = " ".join(text[: chars * 8].split())
    return line if len(line) <= chars else line[: chars - 1].rstrip() + "…"


def title_of(ask: str) -> str:
    first, _, rest = ask.strip().partition("\n")
    if first.rstrip().endswith((":", "：")):  # Such a line only announces the next.
        first += " " + rest.lstrip("\r\n #").partition("\n")[0]
    return one_line(first, TITLE_CHARS)


def repeats(text: str, earlier: str) -> bool:
    """Whether a text is the earlier one again, perhaps with more after it."""
    if text[:8].casefold()[: len(earlier)] != earlier[:8].casefold():
        return False
    text, earlier = text.casefold(), earlier.casefold().rstrip(".!。")
    follows = text[len(earlier) : len(earlier) + 1]
    return text.startswith(earlier) and not (follows.isascii() and (follows.isalnum() or follows == "_"))


def span(seconds: float) -> str:
    """A length of time, in the largest unit that rounding does not distort."""
    for unit, size in ("d", 86_400), ("h", 3600), ("min", 60):
        if seconds >= 2 * size or seconds == size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
