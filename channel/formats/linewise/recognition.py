"""Tell a line format from the first lines of a file."""

import re
from collections import Counter

_LINES = 12  # that get a vote
_MISSES = 4  # at the top, after which the file is something else
_WINDOW = 1 << 20

_LINE = re.compile(rb"[^\r\n]+")
_DECLARATION = re.compile(rb"# ?(?:TYPE \S+ [a-z]+$|HELP [\w:\"]|EOF$)")
_NUMBER = rb"[-+]?(?:[\d.]++(?:[eE][-+]?\d++)?|(?i:nan|inf|infinity|none|null))"
_TAG = rb"(?:[^\\,= \t]|\\.)++"
_KEY = rb"(?:[^\\,;|= \t]|\\.)++"
_FIELD = rb'%b=(?:"(?:[^"\\]|\\.)*+"|[-+]?[\d.][-+\d.eE]*+[iu]?|(?i:true|false|t|f))' % _KEY
_LOOKS = {
    "jsonl": rb'\[?\s*+\{\s*+(?:"(?:[^"\\]|\\.)*+"\s*+:|$)',
    "influx": rb'(?!")%b(?:,%b=%b)*+ ++%b(?:,%b)*+(?: ++-?\d++)?$'
    % (_KEY, _TAG, _TAG, _FIELD, _FIELD),
    "prometheus": rb'[\w:]*+ *+\{ *+(?:\w++ *+= *+"|"|\}).*?[ \t}]%b(?:[ \t]|$)' % _NUMBER,
    # A name and a number: Prometheus, Graphite, or the title above a table.
    "bare": rb"[A-Za-z_:][\w:]*+ ++%b(?: ++-?[\d.]++)?$" % _NUMBER,
    "graphite": rb"(?!\d{4}-\d\d-)[^\s,;|]++(?:;[^\s;=]++=[^\s;]++)*+ ++%b ++(?:-1|\d{9}[\d.]*+)$"
    % _NUMBER,
}
_LOOK = re.compile(b"|".join(b"(?P<%b>%b)" % (k.encode(), look) for k, look in _LOOKS.items()))


def recognise(start: bytes, name: str) -> str | None:
    """The format that most of the first lines are in. The content decides, not the name."""
    kinds: list[str | None] = []
    declared = False
    for found in _LINE.finditer(start, 3 if start.startswith(b"\xef\xbb\xbf") else 0, _WINDOW):
        line = found[0].strip()
        if line.startswith(b"#"):
            declared = declared or bool(_DECLARATION.match(line))
        elif line:
            look = _LOOK.match(line)
            kinds.append(look.lastgroup if look else None)
            if len(kinds) == 1 and line in (b"{", b"[", b"[{"):
                return "jsonl"  # an indented document, which is to be told so
            if len(kinds) == _LINES or (len(kinds) == _MISSES and not any(kinds)):
                break
    if not any(kinds):
        return "prometheus" if declared and not kinds else None
    votes = Counter(kinds if kinds[0] else kinds[1:])
    misses, bare = votes.pop(None, 0), votes.pop("bare", 0)
    if not votes:
        return "prometheus" if (declared and bare >= misses) or not misses else None
    [(kind, count)] = votes.most_common(1)
    return kind if count + bare >= misses else None
