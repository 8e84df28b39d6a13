"""The encoding of a user's file, be it a document or a table."""

import codecs
import re

# A few accented words cannot tell cp1250, cp1251 or Shift-JIS from cp1252, so those must be named.
_DETECTED = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "gb18030")
_NOT_ASCII = re.compile(rb"(?<![@-\xff])[@-\x7f]*+[\x80-\xff][@-\xff]*+(?!\Z)")  # a word, unless cut short
SAMPLE_BYTES = 1 << 20


def encoding_of(content: bytes, most: int = SAMPLE_BYTES) -> str:
    """The codec's name, from at most `most` bytes at the start of a file.

    The candidates agree on ASCII, and chardet scores only the first 16 kB by how like prose they are. So it
    is shown each word that is not ASCII, once. NUL bytes mean UTF-16, which cannot be cut at single bytes.
    """
    if b"\0" not in content:
        content = content[:most] + b"\n" * (len(content) <= most)
        words = () if content.isascii() else dict.fromkeys(word[0] for word in _NOT_ASCII.finditer(content))
        content = b" %s " % b" ".join(words)
        if content.decode(errors="ignore").encode() == content:
            return "utf-8"  # as chardet would say, after 80 ms of loading
    import chardet

    name = chardet.detect(content, max_bytes=most, include_encodings=_DETECTED)["encoding"]
    return codecs.lookup(name or "utf-8").name.replace("ascii", "utf-8")
