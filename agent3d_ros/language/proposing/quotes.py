"""Which words of a text, in any script, a model's quotations of it leave out."""

import unicodedata
from collections.abc import Iterable

# Scripts with no spaces between words. Each of their characters counts as one.
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HALFWIDTH", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")


def words_in(text: str) -> list[str]:
    def spaced(character: str) -> str:
        if unicodedata.category(character)[0] not in "LMN":
            return "'" if character in "'’" else " "
        return f" {character} " if unicodedata.name(character, "").startswith(_UNSPACED) else character

    words = "".join(map(spaced, unicodedata.normalize("NFKC", text).casefold())).split()
    return [word.strip("'") for word in words if word.strip("'")]


def unquoted(text: str, quotes: Iterable[str]) -> list[str]:
    """The runs of words that no quotation covers. Words that are said twice must be quoted twice.

    Raises ValueError, in words for the model, if a quotation is not in the text.
    """
    words = words_in(text)
    left = set(range(len(words)))
    for quote in sorted(quotes, key=len, reverse=True):
        own = words_in(quote)
        found = [range(at, at + len(own)) for at in range(len(words)) if words[at : at + len(own)] == own]
        if not (own and found):
            raise ValueError(f"'{quote}' is no unbroken quotation of the person's words")
        left -= set(max(found, key=lambda span: len(left.intersection(span))))
    runs = " ".join(word if at in left else "|" for at, word in enumerate(words)).split("|")
    return [run.strip() for run in runs if run.strip()]
