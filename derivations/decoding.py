"""The encoding of a user's file, be it a document or a table."""

import codecs

import chardet

# A few accented words cannot tell cp1250, cp1251 or Shift-JIS from cp1252, so those must be named.
_DETECTED = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "gb18030")
SAMPLE_BYTES = 1 << 20


def encoding_of(content: bytes, most: int = SAMPLE_BYTES) -> str:
    """The codec's name, from at most `most` bytes at the start of a file."""
    name = chardet.detect(content, max_bytes=most, include_encodings=_DETECTED)["encoding"]
    return codecs.lookup(name or "utf-8").name.replace("ascii", "utf-8")
