"""Splitting text of any language into words, with no dictionary."""

import re

# Negated ranges compile far faster than ranges of ideographs.
_RUN = r"[^\W_\x00-\u2e7f]+|(?:(?=[\x00-\u2e7f])[^\W_])+|\?"
_STEM_BYTES = 5
_SPACED = bytes(
    code if code > 127 or code == 63 else ord(chr(code).lower()) if chr(code).isalnum() else 32 for code in range(256)
)


def words_of(text: str) -> list[bytes]:
    """Lowercase words and question marks, in UTF-8. Where a script has no spaces, each character is a word."""
    rough = text.replace("?", " ? ").encode(errors="ignore").translate(_SPACED, b"'").split()
    if text.isascii():
        return rough
    words = []
    for word in rough:  # The pattern is ten times slower, and most such texts are ASCII but for a dash or an arrow.
        if word.isascii():
            words.append(word)
            continue
        for run in re.findall(_RUN, word.decode().lower().replace("？", "?").replace("’", "")):
            words += map(str.encode, run) if run >= "\u2e80" else [run.encode()]
    return words


def is_character(word: bytes) -> bool:
    """Whether a word is one character of a script that has no spaces."""
    return word >= b"\xe2\xba"


def stems_of(words: list[bytes]) -> set[bytes]:
    """What two texts on one subject are likely to share: the starts of words, and pairs of characters."""
    if b"".join(words).isascii():
        return {word[:_STEM_BYTES].removesuffix(b"s") if word.isalpha() else word for word in words} - {b"?", b""}
    pairs = {a + b for a, b in zip(words, words[1:], strict=False) if is_character(a) and is_character(b)}  # noqa: RUF007
    others = {word.decode()[:_STEM_BYTES].encode() for word in words if not (word.isascii() or is_character(word))}
    return pairs | others | stems_of([word for word in words if word.isascii()])
