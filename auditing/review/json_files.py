"""JSON Lines, written again with only the decided values and lines changed."""

import json
import re
from typing import Any

from inlier.auditing.review.changes import Changes
from inlier.auditing.review.refusals import refused
from inlier.auditing.review.text_files import mark_and_codec
from inlier.tables.reading.json_lines import Records, lines_of

_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def spliced_records(content: bytes, encoding: str, records: Records, changes: Changes) -> bytes:
    (mark, codec), lines = mark_and_codec(content, encoding), list(lines_of(content, encoding))
    for name, changed in changes.cells.items():
        key = records.keys[name]
        for at, change in changed.items():
            if change.new is not None and isinstance(records.cells[key][at], list | dict):
                raise refused(change.finding, "a list or an object can be blanked, but not replaced")
            line = lines[place := records.lines[at] - 1]
            lines[place] = _with_value(line, key, change.new, escapes=line.isascii() or not codec.startswith("utf"))
    for at in changes.dropped:
        lines[records.lines[at] - 1] = ""
    return mark + "".join(lines).encode(codec)


def _with_value(line: str, key: str, value: Any, escapes: bool) -> str:
    def next_item(after: int) -> int:
        return _BETWEEN.match(line, after).end()  # type: ignore[union-attr]

    text, at = json.dumps(value, ensure_ascii=escapes), line.index("{") + 1
    while line[start := next_item(at)] != "}":
        found, at = _DECODER.raw_decode(line, start)
        at = _DECODER.raw_decode(line, start := next_item(at))[1]
        if found == key:
            return line[:start] + text + line[at:]
    return f"{line[:at]}{'' if line[at - 1] == '{' else ', '}{json.dumps(key)}: {text}{line[at:]}"
