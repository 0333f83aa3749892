"""Bytes to text, for files and for the wire."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sproxy.core.text import decode_file, decode_wire, wire_decoder

QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=50)
FORMS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be"


@pytest.mark.parametrize("encoding", FORMS.split())
def test_a_file_reads_the_same_in_each_unicode_form(encoding):
    for text in ("", "a", "password: Ã©ß§東\U0001f511\n"):
        assert decode_file(text.encode(encoding)) == text


def test_a_device_may_mix_utf8_and_latin1():
    assert decode_wire(b"Z\xc3\xbcrich Z\xfcrich") == "Zürich Zürich"


@QUICK
@given(st.lists(st.binary(max_size=3) | st.text(max_size=3).map(str.encode)), st.integers(1, 5))
def test_it_does_not_matter_where_a_reply_is_split(parts, size):
    reply = b"".join(parts) + b"\nr1#"
    decode = wire_decoder("utf-8")
    pieces = [decode(reply[at : at + size]) for at in range(0, len(reply), size)]
    assert "".join(pieces) == decode_wire(reply)
