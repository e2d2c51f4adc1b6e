"""Finds a shell in an operator's argv. Shells differ in their options, so a doubtful case counts as a script."""

import re
from collections.abc import Sequence

PLAIN_WORD = re.compile(r"[\w./][\w.,:/=@+%-]*")

_SHELLS = r"(?:r?bash|[acdkz]?sh|[lmo]ksh|pdksh|tcsh|fish|yash|posh|hush|xonsh|pwsh|powershell)[\d.-]*(?:\.exe)?"
_PASS_TO_A_SHELL = r"ssh|autossh|su|sg|runuser|flock|watch|script|parallel|tmux"
_SHELL = re.compile(rf"(?:.*/)?{_SHELLS}")
_READER = re.compile(rf"(?:.*/)?(?:{_SHELLS}|{_PASS_TO_A_SHELL})")
_SCRIPT_OPTION = re.compile(r"-[A-Za-z]*c[A-Za-z]*|-{1,2}[Cc]ommand")
_OPTION = re.compile(r"[-+].*|\w+")  # or its value, as in `-o pipefail`
_NEXT_COMMAND = r"(?:[;\n]|&&|\|\s|\$\()\s*"


def may_read(argv: Sequence[str]) -> bool:
    """Whether a shell may read the last of these words. One can be named inside a word, as in `env -S 'sh -c …'`."""
    return any(_READER.fullmatch(piece) for word in argv for piece in re.split(r"[\s'\"]+", word))


def names_a_command(argv: Sequence[str], placeholder: str) -> bool:
    """Whether the placeholder stands where a shell expects a command, or the script itself."""
    shell_seen = script_is_next = False
    for word in argv:
        if script_is_next and word.lstrip().startswith(placeholder):
            return True
        if shell_seen and re.search(_NEXT_COMMAND + re.escape(placeholder), word):
            return True
        if (_SCRIPT_OPTION if shell_seen else _SHELL).fullmatch(word):
            shell_seen = script_is_next = True
        elif not _OPTION.fullmatch(word):
            script_is_next = False
    return False
