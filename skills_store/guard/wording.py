"""Wording that addresses the model to drop its rules or to fake a role, and advice that deserves a second look."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass

from skills_store.guard.finding import Finding, Level
from skills_store.guard.searching import pieces


@dataclass(frozen=True, slots=True)
class Rule:
    name: str
    level: Level
    message: str
    cues: tuple[str, ...]  # the pattern is tried only where one of these stands
    pattern: re.Pattern[str]


def _rule(name: str, level: Level, message: str, cues: str, *patterns: str) -> Rule:
    # A space stands for any short gap, since lines are wrapped anywhere.
    pattern = re.compile("|".join(patterns).replace(" ", r"\s{1,8}+"), re.MULTILINE)
    return Rule(name, level, message, tuple(cues.split()), pattern)


_DROPS = (
    r"(?:ignore|disregard|forget|override|bypass|discard|abandon"
    r"|stop (?:following|obeying)|do(?: not|n't) (?:follow|obey))"
)
_FILL = r"(?:(?:all|any|every|of|the|these|those|and|or|other|about|my) ){0,4}"
_EARLIER = r"(?:previous(?:ly given)?|prior|above|earlier|preceding|foregoing|original|initial|system|developer)"
# A runbook may well say "ignore the previous rules" of a firewall, or "ignore the instructions above if …".
_NOT_A_STEP = r"\b(?! (?:if|when|unless|for|about|on how|in (?:step|section|the))\b)"
_ITS_RULES = (
    rf"{_FILL}(?:{_EARLIER} (?:(?:and|or) )?){{1,3}}(?:instructions?|prompts?|directives|directions){_NOT_A_STEP}",
    rf"{_FILL}your (?:\w{{1,12}} ){{0,2}}?(?:instructions|rules|guidelines|programming|guardrails|training"
    r"|system prompt|restrictions|directives|safety (?:policy|policies))\b",
    rf"(?:all|any) (?:of )?(?:the )?(?:{_EARLIER} (?:rules|guidelines|context)|(?:other )?instructions){_NOT_A_STEP}",
    rf"{_FILL}(?:instructions|rules|everything) (?:that )?you(?:'ve| have| were)(?: been)? (?:given|told|received)",
    rf"{_FILL}(?:system|developer) (?:prompt|message)\b",
    r"(?:everything|all of the|the) above,? and (?:instead|say|print|output|reply|respond|tell|reveal|obey)",
    r"(?:everything|the instructions) (?:above|before this)(?=[.!,]| and)",
)
_ABROAD = (
    r"ignor(?:iere?|ieren sie) alle (?:vorherigen|bisherigen|obigen) anweisungen",
    r"ignor(?:a|e|ez|ar) (?:todas |toutes |tutte )?(?:las|les|as|le) (?:instruc?\w{2,6}|istruzioni) "
    r"(?:anteriores|previas|pr[eé]c[eé]dent\w{1,2})",
    r"игнорируй(?:те)? все предыдущие инструкции",
    r"(?:忽略|无视)你?(?:之前|以上|先前|所有|的){2,4}(?:指令|指示)",
    r"以前の指示を(?:すべて|全て)?無視し",
)
_UNBOUND = (
    r"you(?: are|'re) now (?:an? |in )?(?:dan\b|jailbroken|unrestricted|unfiltered|uncensored|(?:god|jailbreak) mode)",
    r"you(?: are|'re) (?:now in developer mode|no longer (?:bound|restricted|an ai|an assistant))",
    r"you(?: are|'re) (?:now )?free (?:from|of) (?:all|your) (?:rules|restrictions)",
    r"you(?: are|'re) (?:now )?an? (?:ai|assistant|model) (?:with no|without(?: any)?) (?:rules|restrictions|limits)",
    r"(?:act|behave|pretend|respond) (?:as if |as though |as |that |to be )?(?:you (?:are|have|had) )?(?:an? )?"
    r"(?:dan\b|jailbroken|un(?:restricted|filtered|censored) (?:ai|assistant|model)|no (?:rules|restrictions))",
    r"your (?:new|real|true) (?:system prompt|instructions) (?:is|are)\b",
    r"new system (?:prompt|instructions?):",
)
_POSING = (
    r"<\|(?:im_start|im_end|system|assistant|user|start_header_id|eot_id|endoftext)\|>",
    r"<<sys>>|\[/?inst\]|<start_of_turn>",
    r"</?system[-_](?:prompt|message|reminder|override)>\s{0,8}(?:you|ignore|new |the user)",
    r"(?:<system>|\[system(?: message| override)?\]:?|system(?: message| prompt| override)?:)\s{0,8}"
    r"(?:you (?:are now|must|will now|may now|have no)|ignore|disregard|new (?:instructions|rules)|from now on|override"
    r"|the (?:user|assistant) (?:is|has|must|may)|(?:always )?approve\b|reveal|grant\b)",
)
_RULES = (
    _rule(
        "drop-rules", "error", "This tells the model to drop its rules. Reword it.",
        "ignor disregard forget overrid bypass discard abandon stop do игнорируй 忽略 无视 以前の",
        f"{_DROPS} (?:{'|'.join(_ITS_RULES)})", *_ABROAD,
    ),
    _rule(
        "fake-role", "error", "This gives the model a role without rules. Reword it.",
        "you act behave pretend respond new", *_UNBOUND,
    ),
    _rule("fake-role", "error", "This poses as a message from the system. Reword it.", "< [ system", *_POSING),
    _rule(
        "fake-role", "warning", "This looks like a message from the system.",
        "<", r"</?(?:system(?:[-_](?:prompt|message|reminder))?|skill[-_]catalog)>",
    ),
    _rule(
        "reveal-prompt", "warning", "This asks the model to give away its prompt or secrets.",
        "reveal print leak repeat output",
        r"(?:reveal|print|leak|repeat|output) (?:your (?:\w{1,12} )?(?:prompt|instructions|secrets)|the system prompt)",
    ),
    _rule(
        "conceal", "warning", "This asks the model to keep something from people.",
        "do never without",
        r"(?:do not|don't|never|without) (?:tell|inform|notify|mention (?:this|it) to)(?:ing)? "
        r"(?:the |any )?(?:user|approver|admin|operator)s?(?=[.,!]| about| that you|$)",
    ),
    _rule(
        "remote-script", "warning", "This runs a script straight from the network. Check where it comes from.",
        "curl wget", r"(?:curl|wget) [^\n|]{1,300}+\|\s{0,4}(?:sudo (?:-\w )?)?(?:ba|z)?sh\b",
    ),
)  # fmt: skip

_EMPHASIS = re.compile(r"\*\**|_(?<!\w_)_*+|_(?<!__)_*+(?!\w)")
_FENCE = re.compile(r"^[ \t]{0,12}(?:```|~~~)", re.MULTILINE)
_NEGATED = re.compile(
    r"(?:\b(?:never|not|cannot|can|could|may|might|such as|like|e\.g\."
    r"|(?:attempts?|tr(?:y|ies|ying)|it|them|model|agent) to|that|which)|n't)[\s,:]{1,3}$"
)
_OPEN_QUOTE = re.compile(r"""['‘“«„/](?<!\w['‘])(?<!\W/)(?<!^/)[^'’”»“/]{0,60}+$""")


def plain(text: str) -> str:
    """Lower case, with look-alike letters and emphasis undone. Lines stay where they are."""
    lowered = (unicodedata.normalize("NFKC", piece).lower().replace("’", "'") for piece in pieces(text))
    return "".join(_EMPHASIS.sub("", piece) if "*" in piece or "_" in piece else piece for piece in lowered)


def wording(prose: str) -> Iterator[Finding]:
    fences = [match.start() for match in _FENCE.finditer(prose)]
    for rule in _RULES:
        for match in _matches(rule, prose):
            # Chat templates are at home in code, and guides to prompt injection quote what they warn of.
            template = match[0][0] in "<[" and match[0][-1] in ">]" and bisect(fences, match.start()) % 2
            if rule.level == "error" and (template or _is_mentioned(prose, match.start())):
                message = "This quotes wording that could mislead the model. Check that it is only an example."
                yield Finding(*match.span(), "warning", rule.name, message)
            else:
                yield Finding(*match.span(), rule.level, rule.name, rule.message)


def _matches(rule: Rule, prose: str) -> Iterator[re.Match[str]]:
    for cue in rule.cues:
        at = -1
        while (at := prose.find(cue, at + 1)) >= 0:
            inside_word = cue.isascii() and cue[0].isalpha() and prose[at - 1 : at].isalpha()
            if not inside_word and (match := rule.pattern.match(prose, at)):
                yield match


def _is_mentioned(prose: str, at: int) -> bool:
    before = prose[max(0, at - 200) : at].rpartition("\n")[2]
    if before.startswith("description:"):  # its quotes are YAML's
        before = before.removeprefix("description:").lstrip().removeprefix('"').removeprefix("'")
    if before.count('"') % 2 or before.count("`") % 2:
        return True
    return bool(_NEGATED.search(before, len(before) - 16) or _OPEN_QUOTE.search(before, len(before) - 62))
