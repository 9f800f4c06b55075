"""A token count that needs no tokenizer."""

import re

# Hangul, kana, ideographs, and their punctuation and full-width forms.
_CJK = re.compile("[\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7ff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]")


def estimate_tokens(text: str) -> int:
    """One token for each Chinese, Japanese or Korean character, and one for every four others."""
    dense = 0 if text.isascii() else len(_CJK.findall(text))
    return dense + (len(text) - dense + 3) // 4
