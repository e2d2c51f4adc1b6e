"""Whether a word such as “pass”, “key” or “token” names a secret, going by the words around it."""

import re
from enum import Enum, auto


class Evidence(Enum):
    """What a value's context says of it."""

    SECRET = auto()
    DOUBTFUL = auto()  # as often something else, so the value must speak for itself
    UNLIKELY = auto()  # the same, and not worth a warning
    RANDOM_ANYWAY = auto()  # an id or a secret, and the value cannot tell which


PASSWORD_LABELS = ("pass", "pwd", "pw", "contrase", "kennwort", "senha")
LABELS = (*PASSWORD_LABELS, "secret", "token", "key", "cred", "auth", "psk")


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# A name's last word says what it holds: PASSWORD_POLICY holds a policy.
_ATTRIBUTES = _words(
    """id ids name names arn url uri path file dir ref type class version hash digest sha sha1 sha256 sha384 sha512
    endpoint address length policy fingerprint pattern regex format algorithm alg _at -at edat esat date expiry expires
    method field header env var mode timeout ttl lifetime interval hasher hashers encoder encoding scheme validator
    validators audience issuer subject etag checksum thumbprint accessor serial revision commit command template
    prefix created updated changed rotated expiration chars characters"""
)
# The rest of the label's own word, then words that only say which secret it is.
_STILL_THE_SECRET = re.compile(
    r"(?:word|wd|phrase|wort|code|ential|na|e)?s?(?:[_.-]?(?:\d+|v\d|prod(?:uction)?|stag(?:e|ing)|dev|test|qa|uat|live"
    r"|old|new|current|previous|root|admin|primary|replica|base|b64|value|plain(?:text)?|confirm(?:ation)?))*"
)
_OTHER_KEYS = _words(
    """public pub publishable cache partition sort primary foreign idempotency idempotence dedup dedupe deduplication
    incident group grouping object s3 site project issue host gpg kms recv next page continuation pagination sync cursor
    shard range lock correlation aggregation message start request"""
)
_SECRET_KEYS = _words(
    """api app application access secret private auth account master signing encryption licence license routing service
    integration subscription client admin shared preshared role write ingest unseal session storage ? &"""
)
# Tokens that mark a place in a list, or make a request safe to repeat.
_OTHER_TOKENS = _words(
    """public next page paging pagination continuation cursor sync starting idempotency idempotence idempotent dedup
    dedupe deduplication correlation fencing concurrency cancel cancellation csrf xsrf resume iterator consistency"""
)
# These mostly mean the same as part of a name, and nothing as the word before it: “bad request token=…”.
_EITHER_TOKENS = _words(
    """start end continue scroll skip delta marker forward backward sequence change lock creation checkpoint
    offset shard partition trace version request task device prev after before operation owner"""
)
_OTHER_PASSES = _words(
    """by com sur over under low high band multi single one two first second third fourth last final next each every
    that full quick dry render compile compiler lint review check test tests smoke on must should will to proxy fastcgi
    uwsgi scgi grpc memcached this ask kee go"""
)
_ACCOUNT = re.compile(r"\b(?:user|login|log in|account|admin|root|db|database|wifi|vpn|smtp|email|creds)(?:name)?\b")
_UUID = re.compile(r"\W{0,2}\w{8}(?:-\w{4}){3}-\w{12}")
_HEX_ID = re.compile(r"\W{0,2}(?:[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12})\b")
# The id or the fingerprint of an OpenPGP key, which is public. Programs print a fingerprint in capitals.
_PGP_ID = re.compile(r"\W{0,2}(?:0x)?(?:[0-9A-Fa-f]{16}|[0-9A-F]{40}|(?P<any_hex>[0-9a-f]{40}))(?![\w+/=-])")
_PGP = re.compile(r"(?:gpg|pgp|gnupg|user\.signing).*$", re.IGNORECASE)
_IN_ARN = re.compile(r"(?::\d{12}|manager:\S*):$")
_WORD_BACKWARDS = re.compile(r"([ _.-]{0,2})([a-z0-9]+[A-Z]?|[A-Z0-9]+|[?&]|)")


def evidence_of(label: str, before: str, rest: str, behind: str) -> Evidence | None:
    """What a label says of its value, or None if it names no secret.

    `before` precedes the label, `rest` ends its name, and `behind` starts where its value does.
    """
    if rest and (names_an_attribute(rest) or rest == "at"):
        return None
    gap, word = _word_before(before)
    joined = " " not in gap and bool(word or gap == "--")
    inside_word = not gap and word[-1:].isalpha()
    if _IN_ARN.search(before) or ("key" in label + rest and _is_pgp_id(before, word, behind)):
        return None
    if joined and word == "by" and label not in PASSWORD_LABELS and _HEX_ID.match(behind):
        return Evidence.RANDOM_ANYWAY  # what a record is looked up by
    match label:
        case "key":
            if rest[:1].isalpha() or word in _OTHER_KEYS:
                return None
            if not word.endswith(_SECRET_KEYS):
                return None if inside_word else Evidence.DOUBTFUL
        case "token":
            if rest.startswith(("iz", "is")) or word.endswith(_OTHER_TOKENS):
                return None
            # To AWS, a client token is an idempotency token, and mostly a UUID. To Vault it is a credential.
            of_aws = word == "client" and (not gap or before.endswith("--client-") or _UUID.match(behind))
            if of_aws or (joined and word in _EITHER_TOKENS):
                return Evidence.RANDOM_ANYWAY
        case "pass" if not rest.startswith(("word", "wd", "phrase", "wort", "code")):
            if rest not in ("", "e"):
                return None
            if word in _OTHER_PASSES:
                return Evidence.UNLIKELY
            if not (joined or rest or _ACCOUNT.search(before.rpartition("\n")[2].lower())):
                return Evidence.DOUBTFUL
        case "pw" | "auth":
            if rest or inside_word:
                return None
            return Evidence.SECRET if label == "pw" or word.endswith(_SECRET_KEYS) else Evidence.DOUBTFUL
        case _ if rest.startswith(("iz", "is", "it")) or before.endswith("checksum/"):  # credit
            return None
    return Evidence.SECRET if not rest or _STILL_THE_SECRET.fullmatch(rest) else Evidence.DOUBTFUL


def names_an_attribute(name: str) -> bool:
    return name.endswith(_ATTRIBUTES)


def _is_pgp_id(before: str, word: str, behind: str) -> bool:
    if not (found := _PGP_ID.match(behind)):
        return False
    return bool(_PGP.search(before)) or (word in ("signing", "sign", "default") and not found["any_hex"])


def _word_before(before: str) -> tuple[str, str]:
    """The separator before a label, and the word before that. A capital starts a word, as in nextPageToken."""
    found = _WORD_BACKWARDS.match(before[::-1])
    return (found[1], found[2][::-1].lower()) if found else ("", "")
