"""Reading TOML that a person typed or pasted. The parser says where it stopped; this says what went wrong there."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from heedful.errors import HeedfulError

MOST_CHARACTERS = 5_000_000
LINE_CHARACTERS = 20_000

_STRING_OR_COMMENT = re.compile(r""" "(?:[^"\\]|\\.)*+" | '[^']*+' | \#.* """, re.VERBOSE)
# Tried in order on the line, less its sound strings. No hint quotes the line, which may hold a password.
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


def read(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            content = file.read(MOST_CHARACTERS + 1)
        if len(content) > MOST_CHARACTERS:
            raise HeedfulError(f"{path}: a settings file may hold {MOST_CHARACTERS:,} characters")
        return tomllib.loads(content)
    except OSError as error:
        raise HeedfulError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise HeedfulError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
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
