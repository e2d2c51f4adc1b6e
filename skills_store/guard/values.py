"""Whether a value in a secret's place is a real one, an example, or a reference to one that is kept elsewhere."""

import re
from itertools import pairwise, product
from string import ascii_letters, digits

from skills_store.guard.objection import Level

JUDGED_CHARS = 200

# The letters that often follow each letter in words and identifiers. Half of all random pairs are not among them.
_FOLLOWERS = {
    "a": "bcdfgiklmnprstuvwxyz", "b": "aeijlorsuy", "c": "acehiklorstuy", "d": "abdegilmorsuy",
    "e": "abcdefgilmnopqrstuvwxy", "f": "aefilortuy", "g": "aeghilnorsu", "h": "aeiortuy",
    "i": "abcdefgklmnoprstvxz", "j": "aeosu", "k": "aeisu", "l": "adefilopstuy", "m": "abeilmopsuy",
    "n": "acdefgiklnopstuvy", "o": "abcdfgijklmnoprstuvwxy", "p": "aehiloprstuy", "q": "lu",
    "r": "acdefgiklmnoprstuvy", "s": "acehiklopqstuwy", "t": "acehiloprstuy", "u": "abcdefgilmnprst",
    "v": "aeio", "w": "aehinors", "x": "aeipt", "y": "aeimnops", "z": "aeiou",
}  # fmt: skip
_IS_ODD = {
    (first, second): (first.islower() and second.isupper()) or second.lower() not in _FOLLOWERS.get(first.lower(), "")
    for first, second in product(ascii_letters + digits, repeat=2)
    if not (first + second).isdigit()
}
_CAMEL_HUMP = re.compile(r"[A-Z](?<=[a-z]{2}.)(?=[a-z]{2})")
_HOLDS_REFERENCE = re.compile(r"\$[{(]|\{\{|%[({]|#\{|<%|\[redacted\]|\.[A-Za-z][a-z]+[A-Za-z]*\(")
_REFERENCE = re.compile(
    r"""
      [<\[{].*[>\]}]$ | [<{][A-Za-z][a-z_-]*$ | \$[A-Z_][A-Z0-9_]*(?![a-z]) | %\w+%$
    | (?:arn|op|vault|env|file|ssm|ref\+\w+|https?|s3|gs): | ENC[\[(] | (?:~|\.\.?)/ | (?:/[a-z0-9_.-]+){2,}/?$
    | \(\w+-\w+[) ] | \d{4}-\d\d-\d\d | AAAA(?:[BC]3NzaC1|E2VjZHNh)  # a public SSH key
    | projects/ | \$(?:2[abxy]?|[156y]|apr1|argon2\w*|scrypt|pbkdf2[\w-]*)\$ | sha\d+[:-]
    | (?:AES|SHA|RSA|HMAC|PBKDF)[A-Z0-9-]{1,12}[a-z]{0,12}$ | (?:\d?(?:[A-Z]?[a-z]{2,}+)++\d{0,2}/){2,}[\w.-]+$
    """,
    re.VERBOSE,
)
# A variable of a shell, SQL or PHP: words in one case, or a name that says what it holds.
_VARIABLE = re.compile(
    r"""
    \\?(?: [$@&][a-z][a-z0-9]{0,15}+(?:(?:_|\.|->)[a-z0-9]{1,16}+)++ | \$(?:[a-z]++\d{0,3}+){1,2}+[a-z]*+
         | \$[A-Za-z]\w*(?i:pwd?|pass(?:word)?|secret|token|key)\d* )
    """,
    re.VERBOSE,
)
# What regular expressions have, and a generated password hardly ever.
_PATTERN = re.compile(
    r"""
      \[[^\]]{0,40}?(?:a-[zf]|A-[ZF]|0-9) | \[\^[^\]]{1,12}\][*+{] | \[(?:\[:|\\[dsw]) | \\[dswSW][*+{]
    | \(\?(?:[:=!]|P?<|i\)) | ^\^?\(?\.(?:[*+]|\{\d) | [-:/_]\.[*+] | \.[*+]\??[)$]
    | \((?:[\w.-]{2,}+\|)++[\w.-]{2,}+(?:\)|$)
    """,
    re.VERBOSE,
)
_UNIT = (
    r"(?:[nuµm]s|(?:milli|micro|nano)?sec(?:ond)?|millis|min(?:ute)?|h(?:ou)?r|day|w(?:ee)?k|mo(?:nth)?|y(?:ea)?r|[smhdwy]"
    r"|char(?:acter)?|letter|digit|symbol|word|bit|byte|[kmgt]i?b?|round|iteration|attempt|trie|retrie|time|use|percent"
    r"|req(?:uest)?|rp[sm]|qps|%)s?+"
)
_TERM = (
    r"(?:1password|[2m]fa|u2f|fido2|oauth2?|auth0|base(?:32|64)|utf-?(?:8|16)|md5|sha-?(?:1|2|256|384|512)|argon2(?:id?|d)?"
    r"|[bs]crypt\d*|pbkdf2|aes-?(?:128|256)|rsa-?\d{4}|ed25519|x509|pkcs\d\d?|[hre]s(?:256|384|512)|k8s|ipv[46]|wpa[23]|ntlmv2)"
)
# Letters and digits, as in a password, that have a plain meaning.
_MEANINGFUL = re.compile(
    rf"(?:[<>=~+-]{{1,2}}|(?:min|max|every|pt?)-?)?(?:\d[\d.,]*+(?:-\d++)?[-+_]?{_UNIT})++"  # 90days, 1h30m, PT15M
    rf"(?:[-_/]?(?:{_UNIT}|long|old|ago|max|minimum|maximum))?"
    rf"|{_TERM}|(?:inc|chg|ritm|req|prb|task)\d{{6,}}|v?\d+(?:\.\d+)+(?:-?(?:rc|beta|alpha)\d*)?|http/?[1-5]\d\d[a-z]*"
)
_TERMS = re.compile(_TERM)
_DESCRIPTION = re.compile(rf"(?:\d+[+%]?|[a-z]*{_TERM})-?[a-z]*|\w+?(?:specific|only|format|[a-z]{{3}}ed)")
_SIGN = re.compile(r"[!@#$^&*]")
_WORD_AND_YEAR = re.compile(r"[A-Z][a-z]{3,}(?:19|20)\d\d")
_ELIDED = re.compile(r"\.\.\.|…|\*\*\*|xxxx|XXXX|•••")
_STAND_IN = re.compile(
    r"example|sample|placeholder|redacted|change.?(?:me|it|this)|replace|dummy|your(?<![a-z]your)|fake"
)
_SPLIT_STAND_IN = re.compile(r"xample|sample|placeholder")  # bent to fit a format, such as a UUID's
_EXAMPLE_WORD = re.compile(
    r"pass|\w_pwd?\b|secret|secur|strong|test|token|admin|demo|foobar|hunter2|base64|qwerty|letmein|my(?<![a-z]my)"
)
_COUNTING = re.compile(r"abc123|abcdef|123456|a1b2c3|xyz789|00000000")
_LEET = str.maketrans("@4310$5", "aaeioss")
_CODE = re.compile(r"[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_][\w-]*)*(?:[(\[<].*)?!?")
_NAME = re.compile(r"[a-z0-9]+(?:[-_./:@][a-z0-9]+)+|[A-Z0-9]+(?:[-_][A-Z0-9]+)+")
_SHORT_HASH = re.compile(r"[0-9a-f]{,12}")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{16}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{20,}")


def is_stand_in(value: str) -> bool:
    """Whether the value is visibly not the real thing: cut short, crossed out, or saying so."""
    lower = value.lower()
    joined = lower.replace("-", "").replace("_", "")
    return bool(_ELIDED.search(value) or _STAND_IN.search(lower) or _SPLIT_STAND_IN.search(joined))


def is_reference(value: str) -> bool:
    """Whether it says where a value is kept, or what it looks like."""
    named = _REFERENCE.match(value) or _HOLDS_REFERENCE.search(value) or _VARIABLE.fullmatch(value)
    return bool(named or _PATTERN.search(value))


def looks_random(value: str) -> bool:
    """Whether neighbouring characters follow each other as they seldom do in words, names and numbers."""
    value = value[:JUDGED_CHARS]
    if len(set(value)) <= 5:
        return False
    if _UUID.fullmatch(value.lower()):
        return True
    verdicts = list(map(_IS_ODD.get, pairwise(value)))
    for hump in _CAMEL_HUMP.finditer(value):
        verdicts[hump.start() - 1] = None
    odd, pairs = verdicts.count(True), len(verdicts) - verdicts.count(None)
    return odd >= 3 and odd >= pairs * (0.3 if pairs > 12 and value.isalpha() else 0.4)


def judge(value: str, *, password: bool) -> Level | None:
    """An error for a real secret, a warning for an example, and None for a reference or an ordinary word.

    People choose passwords, so those count without being random; machines make keys and tokens.
    """
    value = value[:JUDGED_CHARS]
    if len(value) < (4 if password else 12):
        return None
    random = len(value) >= 8 and looks_random(value)
    if not (random or password) or is_reference(value) or is_stand_in(value):
        return None
    lower = value.lower()
    if _MEANINGFUL.fullmatch(lower):
        return None
    example = _EXAMPLE_WORD.search(lower) or _EXAMPLE_WORD.search(lower.translate(_LEET)) or _COUNTING.search(lower)
    if random:
        # A long random value can hold a short word by chance, or follow a prefix such as `test_`.
        chance = example and (len(example[0]) < 4 or (len(value) >= 24 and not _COUNTING.search(lower)))
        return "warning" if example and not chance else "error"
    if value.startswith("$"):
        return None
    if _is_chosen(value):
        return "warning" if example else "error"
    if example and not (_CODE.fullmatch(value) and not value.isalnum()) and not value.isupper():
        return "warning"
    return None


def is_unmistakable(value: str) -> bool:
    """Whether what `judge` takes for a secret is one even under a doubtful label, being no host, status or pod."""
    value = value[:JUDGED_CHARS]
    if _SIGN.search(value) or _WORD_AND_YEAR.fullmatch(value) or _UUID.fullmatch(value.lower()):
        return True
    if len(value) < 12 or not looks_random(value) or len(_TERMS.findall(value.lower())) > 1:
        return False
    return not (_NAME.fullmatch(value) or _SHORT_HASH.fullmatch(value)) or bool(_LONG_RUN.search(value))


def describes(value: str) -> bool:
    """Whether it could end “the password is …” without being the password, as base64encoded or 20alphanumerics do."""
    return bool(_DESCRIPTION.fullmatch(value[:JUDGED_CHARS].lower()))


def _is_chosen(value: str) -> bool:
    """Whether the value is shaped as password rules make people write them: eight or more, with letters and digits."""
    if len(value) < 8 or not value.isascii() or _NAME.fullmatch(value):
        return False
    if _CODE.fullmatch(value) and re.search(r"[.(\[<]", value):
        return False
    has_digit, has_letter = any(map(str.isdigit, value)), any(map(str.isalpha, value))
    return has_digit and has_letter
