import io

from feeds.files import read_json_lines


def test_lines_keep_their_numbers_through_a_bom_crlf_and_blanks():
    file = io.BytesIO(b'\xef\xbb\xbf{"a": 1}\r\n\r\n  \n{"b": "\xe2\x80\xa8"}')
    assert list(read_json_lines(file)) == [(1, b'{"a": 1}'), (4, b'{"b": "\xe2\x80\xa8"}')]
