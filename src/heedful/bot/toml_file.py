"""Reading TOML that a person typed or pasted. The parser says where it stopped; this says what went wrong there."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from heedful import toml_limits
from heedful.errors import HeedfulError

LINE_CHARACTERS = 20_000

_STRING_OR_COMMENT = re.compile(r""" "(?:[^"\\]|\\.)*+" | '[^']*+' | \#.* """, re.VERBOSE)
# These are tried in order on the line without its valid strings. No hint quotes the line, as it may hold a password.
_SLIPS = {
    r"^\s*(```|~~~)": "remove the code fence that was pasted with it",
    r"[“”„‘’«»]": 'TOML takes straight quotes (")',
    r"^[^=]*[^\W\x00-\x7f]": "a name with letters outside ASCII goes in quotes",
    r"^\s*\[.*:": 'a topic\'s id goes in quotes, as in [chats."-1001:7"]',
    r"^\s*[\w.-]+\s*:": "TOML writes key = value",
    r"=\s*(?i:true|false|yes|no|on|off)\s*$": "write true or false, in lower case",
    r"=\s*\d{1,3}([, ]\d{3})+\s*$": "write the number with no commas or spaces",
    r"=\s*\d+,\d+\s*$": "write a fraction with a point, and a list in brackets",
    r"=\s*-?\d+\s*,": "a list goes in brackets",
    r"=[\s\[]*([^\W\d]|[@/])": "text goes in quotes",
}


def read(path: Path) -> str:
    """The text, or enough of it to show that it is too long."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(toml_limits.MOST_CHARACTERS + 1)
    except OSError as error:
        raise HeedfulError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise HeedfulError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def parse(path: Path, content: str) -> dict[str, Any]:
    try:
        toml_limits.check(content)
        return tomllib.loads(content)
    except toml_limits.TooLarge as error:
        raise HeedfulError(f"{path}: {error}") from None
    except ValueError as error:
        hint = _slip(content, str(error))
        raise HeedfulError(f"{path} is not valid TOML: {error}" + (f"; {hint}" if hint else "")) from None


def _slip(content: str, complaint: str) -> str | None:
    if complaint.startswith(("Unescaped '\\'", "Invalid hex value")):
        return "put a Windows path in single quotes"
    place = re.search(r"\(at line (\d+), column \d+\)$", complaint)
    line = content.split("\n")[int(place[1]) - 1 if place else -1]
    line = _STRING_OR_COMMENT.sub("", line[:LINE_CHARACTERS])
    # Spaces, dashes and brackets that only look like the plain ones.
    if (odd := re.search(r"[^\w\x00-\x7f]|[\uff01-\uff5e]", line)) and not re.search('["“”„‘’«»]', line):
        return f"that line has U+{ord(odd[0]):04X} {unicodedata.name(odd[0], '').lower()}; retype it in plain ASCII"
    return next((hint for pattern, hint in _SLIPS.items() if re.search(pattern, line)), None)
