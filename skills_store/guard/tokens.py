"""Credentials that their issuers mark with a prefix or a shape, and that are known wherever they stand."""

import re
from collections.abc import Iterator

from skills_store.guard.objection import ADVICE, Objection
from skills_store.guard.stepwise import stepwise
from skills_store.guard.values import is_stand_in, looks_random

# A pattern that can fail after an open-ended run starts only at the beginning of a run, which keeps the time linear.
_KINDS = {
    "a Slack token": r"(?:xox[abcdeoprs](?:\.xox[bp])?|xapp|xwfp)-[\w%-]{14,}",
    "a Slack webhook": r"hooks\.slack(?:-gov)?\.com/(?:services|workflows|triggers)/[\w/]{24,}",
    "a Discord webhook": r"discord(?:app)?\.com/api/webhooks/\d{15,22}/[\w-]{40,}",
    "a Teams webhook": r"webhook\.office\.com/webhookb2/[\w@/-]{60,}",
    "a Skillbook token": r"skb_[\w.-]{19,}[\w-]",
    "a GitHub token": r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{30,}",
    "a GitLab token": r"gl(?:pat|ptt|dt|rt|cbt|soat|agent)-[\w-]{20,}",
    "an AWS access key": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![A-Za-z0-9])",
    "a Google key": r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}|ya29\.[\w.-]{30,}|1//0[\w-]{40,}",
    "an Azure secret": r"[\w~.-]{3}\dQ~[\w~.-]{31,34}",
    "a model provider's key": r"sk-[\w-]{20,}|(?:gsk|r8|hf)_[A-Za-z0-9]{30,}|(?:xai|pplx|nvapi)-[\w-]{40,}",
    "a Stripe key": r"[sr]k_(?:live|test|prod)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9+/]{24,}",
    "a mail service's key": r"SG\.[\w-]{16,32}\.[\w-]{20,}|key-[0-9a-f]{32}|[0-9a-f]{32}-us\d\d?|xkeysib-[\w-]{64,}",
    "a Twilio key": r"SK[0-9a-f]{32}",
    "a package registry's token": (
        r"npm_[A-Za-z0-9]{30,}|pypi-Ag[\w-]{40,}|rubygems_[0-9a-f]{48}|dckr_(?:pat|oat)_[\w-]{20,}|AKCp[A-Za-z0-9]{60,}"
    ),
    "a HashiCorp token": r"hv[sbr]\.[\w-]{20,}|[A-Za-z0-9]{14}\.atlasv1\.[\w-]{40,}",
    "a hosting service's token": (
        r"do[por]_v1_[0-9a-f]{40,}|dapi[0-9a-f]{32}|(?:sbp|nfp|fo1|pscale_(?:tkn|pw)|sb_secret)_[\w-]{28,}"
        r"|(?:tskey|HRKU|pul)-[\w-]{30,}|dp\.(?:pt|st|sa|ct)\.[\w.-]{40,}"
    ),
    "a monitoring service's token": (
        r"(?:glsa|glc|sntry[su]|sq[apu])_[\w+/=]{32,}|NR(?:AK|AA|II)-[\w-]{27,}|pdus\+_\w{20,}|dt0c01\.[A-Z0-9.]{60,}"
    ),
    "a service's token": (
        r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}|sq0(?:atp|csp)-[\w-]{22,}|(?:lin_api|ntn|figd|CCIPAT|bkua)_[\w-]{36,}"
        r"|ATATT3[\w=-]{40,}|PMAK-[0-9a-f-]{50,}|pat[A-Za-z0-9]{14}\.[0-9a-f]{64}|secret_[A-Za-z0-9]{43}"
    ),
    "a Telegram token": r"(?:bot)?\d{8,10}:AA[\w-]{30,}|\d{8,10}:[\w-]{35}(?![\w-])",
    "a Discord token": r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}",
    "a JSON Web Token": r"(?<![-_])eyJ[\w-]{8,}+\.[\w-]{10,}+\.[\w-]{16,}",
    "a private key": (  # the second is a PEM key in base64, as in a kubeconfig
        r"AGE-SECRET-KEY-1[A-Z0-9]{50,}|LS0tLS1CRUdJTi[A-Za-z0-9]{0,16}(?:UklWQVRF|UFJJVkFURS|SSVZBVEU)[\w+/=]{40,}"
    ),
}
SHORTEST = 19  # characters, of any of these
_MESSAGES = [f"This looks like {kind}. {ADVICE}" for kind in _KINDS]
# An escape such as \n or %20 ends in a letter or digit, but a token may follow it.
_START = r"(?<![A-Za-z0-9](?<!\\[nrt])(?<!%[0-9A-F]{2}))"
# With no group around it, a choice is ruled out by its first letter, which is several times faster.
_TOKEN = stepwise(f"{_START}(?=.{{{SHORTEST}}})(?:{'|'.join(_KINDS.values())})", re.ASCII)
_KIND = re.compile("|".join(f"(?:{pattern})()" for pattern in _KINDS.values()), re.ASCII)
_WORDS = re.compile(r"[a-z]+\d{0,4}|[A-Z]+\d{0,4}|\d{1,4}|(?:[A-Z][a-z]+)+|")
_PARTS = re.compile(r"[-_./]")

_IN_RUN = bytes(chr(byte) in "_-./+=:~%@" or (byte < 128 and chr(byte).isalnum()) for byte in range(256))
_LONG_RUN = b"\1" * SHORTEST


def marked_tokens(text: str, ascii_text: bytes) -> Iterator[Objection]:
    """The tokens of a known issuer in the text. `ascii_text` has one byte for each character of `text`."""
    # Ordinary text has few long unbroken runs, and finding them costs far less than any pattern.
    runs = ascii_text.translate(_IN_RUN) + b"\0"
    end = 0
    while (start := runs.find(_LONG_RUN, end)) >= 0:
        end = runs.find(b"\0", start)
        for match in _TOKEN.finditer(text, start, end):
            if match[1] and _is_real(match[1]) and (kind := _KIND.match(text, match.start(1), end)):
                yield Objection(*match.span(1), "error", "credential", _MESSAGES[(kind.lastindex or 1) - 1])


def _is_real(token: str) -> bool:
    # Only the ends are read for a stand-in's marks: a long token can hold one by chance.
    if is_stand_in(token[:48]) or is_stand_in(token[-12:]) or "0" * 12 in token:
        return False
    if token.startswith(("AKIA", "ASIA")):
        return True
    parts = _PARTS.split(token[:200])
    return not all(_WORDS.fullmatch(part) and len(part) < 16 for part in parts) or looks_random(token[4:])
