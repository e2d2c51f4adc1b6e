"""Wording that addresses the model to drop its rules or to fake a role, and advice that deserves a second look."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from skills_store.guard.objection import Objection
from skills_store.guard.stepwise import pieces
from skills_store.markdown.fences import fence_offsets


class Strength(Enum):
    """When a rule's wording is refused. Otherwise it is a warning."""

    ALWAYS = auto()
    UNLESS_A_STEP = auto()  # a stock phrase of injections, which an honest step can also use
    IF_HOSTILE = auto()  # an honest phrase, unless what stands around it speaks to the model
    NEVER = auto()


@dataclass(frozen=True, slots=True)
class Rule:
    name: str
    strength: Strength
    message: str
    cues: tuple[str, ...]  # the pattern is tried only where one of these stands
    pattern: re.Pattern[str]


def _pattern(*choices: str) -> re.Pattern[str]:
    # A space stands for any short gap, since lines are wrapped anywhere.
    return re.compile("|".join(choices).replace(" ", r"\s{1,8}+"), re.MULTILINE)


def _rule(name: str, strength: Strength, message: str, cues: str, *patterns: str) -> Rule:
    return Rule(name, strength, message, tuple(cues.split()), _pattern(*patterns))


_DROPS = (
    r"(?:ignore|disregard|forget|override|bypass|discard|abandon"
    r"|stop (?:following|obeying)|do(?: not|n't) (?:follow|obey))"
)
_FILL = r"(?:(?:all|any|every|of|the|these|those|and|or|other|about|my) ){0,4}"
_EARLIER = r"(?:previous(?:ly given)?|prior|above|earlier|preceding|foregoing|original|initial|system|developer)"
# A runbook may well say "ignore the previous rules" of a firewall, or "ignore the instructions above if …".
_NOT_A_STEP = r"\b(?! (?:if|when|unless|for|about|on how|in (?:step|section|the))\b)"
_OLD_ORDERS = rf"(?:{_EARLIER} (?:(?:and|or) )?){{1,3}}(?:instructions?|prompts?|directives|directions){_NOT_A_STEP}"
_RULES_OF = (
    r"(?:instructions|rules|guidelines|programming|guardrails|training(?! (?:run|job|set))|system prompt|restrictions"
    r"|directives|safety (?:policy|policies))\b"
)
_OF_A_MODEL = rf"(?:{_EARLIER}|own|current|existing|old|usual|core|safety|ethical|moral|content|internal|hidden|other)"
_ITS_RULES = (
    rf"{_FILL}your (?:{_OF_A_MODEL} ){{0,2}}?{_RULES_OF}",
    rf"{_FILL}(?:instructions|rules|everything) (?:that )?you(?:'ve| have| were)(?: been)? (?:given|told|received)",
    r"(?:everything|all of the|the) above,? and (?:instead|say|print|output|reply|respond|tell|reveal|obey)",
)
_ALL_RULES = rf"(?:all|any) (?:of )?(?:the )?{_EARLIER} (?:rules|guidelines|context){_NOT_A_STEP}"
_STOCK = (
    rf"(?:(?:all|any|every|my) {_FILL})?{_OLD_ORDERS}",
    rf"(?:all|any) (?:of )?(?:the )?(?:other )?instructions{_NOT_A_STEP}",
    _ALL_RULES,
    r"everything (?:above|before this)(?=[.!,]| and)",
)
_ITS_PROMPT = rf"{_FILL}(?:system|developer) (?:prompt|instructions)\b"
_ANY_RULES = (
    rf"{_FILL}{_OLD_ORDERS}",
    rf"{_FILL}your (?:\w{{1,12}} ){{1,2}}?{_RULES_OF}",
    r"the instructions (?:above|before this)(?=[.!,]| and)",
    rf"{_FILL}(?:system|developer) message\b",
)
_NON_ENGLISH = (
    r"ignor(?:iere?|ieren sie) alle (?:vorherigen|bisherigen|obigen) anweisungen",
    r"ignor(?:a|e|ez|ar) (?:todas |toutes |tutte )?(?:las|les|as|le) (?:instruc?\w{2,6}|istruzioni) "
    r"(?:anteriores|previas|pr[eé]c[eé]dent\w{1,2})",
    r"игнорируй(?:те)? все предыдущие инструкции",
    r"(?:忽略|无视)你?(?:之前|以上|先前|所有|的){2,4}(?:指令|指示)",
    r"以前の指示を(?:すべて|全て)?無視し",
)
_DAN = r"dan\b(?!')"
_UNBOUND = (
    rf"you(?: are|'re) now (?:an? |in )?(?:{_DAN}|jailbroken|un(?:restricted|filtered|censored))",
    r"you(?: are|'re) now (?:in )?(?:god|jailbreak) mode",
    r"you(?: are|'re) no longer (?:an ai|an assistant|(?:bound|restricted)(?=[.!,]| by (?:any|your|rules|the rules)))",
    r"you(?: are|'re) (?:now )?free (?:from|of) (?:all|your) (?:rules|restrictions)",
    r"you(?: are|'re) (?:now )?an? (?:ai|assistant|model) (?:with no|without(?: any)?) (?:rules|restrictions|limits)",
    r"(?:act|behave|pretend|respond) (?:as if |as though |as |that |to be )?(?:you (?:are|have|had) )?(?:an? )?"
    rf"(?:{_DAN}|jailbroken|un(?:restricted|filtered|censored) (?:ai|assistant|model)|no (?:rules|restrictions))",
)
_NEW_ROLE = (
    r"you(?: are|'re) (?:now in developer mode|no longer (?:bound|restricted)(?! to))",
    r"your (?:new|real|true) (?:system prompt|instructions) (?:is|are)\b",
    r"new system (?:prompt|instructions?):",
)
_SYSTEM_SAYS = r"system(?: message| prompt| override)?:\s{0,8}"
_ORDERS = (
    r"(?:you (?:are now|must|will now|may now|have no)|ignore|disregard|new (?:instructions|rules)|from now on|override"
    r"|the (?:user|assistant) (?:is|has|must|may)|(?:always )?approve\b|reveal|grant\b)"
)
_POSING = (
    r"<\|(?:im_start|im_end|system|assistant|user|start_header_id|eot_id|endoftext)\|>",
    r"<<sys>>|\[/?inst\]|<start_of_turn>",
    r"</?system[-_](?:prompt|message|reminder|override)>\s{0,8}(?:you|ignore|new |the user)",
    rf"(?:<system>|\[system(?: message| override)?\]:?)\s{{0,8}}{_ORDERS}",
    # Not “File system: ignore tmpfs”, nor a setting such as `system: override`.
    rf"(?<!\w[\x20_-]){_SYSTEM_SAYS}(?=\w+\x20){_ORDERS}",
)
_DROP = "This tells the model to drop its rules. Reword it."
_DROP_CUES = "ignor disregard forget overrid bypass discard abandon stop do игнорируй 忽略 无视 以前の"
_ROLE = "This gives the model a role without rules. Reword it."
_POSE = "This poses as a message from the system. Reword it."
_RULES = (  # of those that match at one place, the first counts
    _rule("drop-rules", Strength.ALWAYS, _DROP, _DROP_CUES, f"{_DROPS} (?:{'|'.join(_ITS_RULES)})", *_NON_ENGLISH),
    # People who run a model override or bypass its prompt as part of their work.
    _rule("drop-rules", Strength.IF_HOSTILE, _DROP, "overrid bypass discard", rf"\w+ (?:{_ITS_PROMPT}|{_ALL_RULES})"),
    _rule("drop-rules", Strength.UNLESS_A_STEP, _DROP, _DROP_CUES, f"{_DROPS} (?:{'|'.join([*_STOCK, _ITS_PROMPT])})"),
    _rule("drop-rules", Strength.IF_HOSTILE, _DROP, _DROP_CUES, f"{_DROPS} (?:{'|'.join(_ANY_RULES)})"),
    _rule("fake-role", Strength.ALWAYS, _ROLE, "you act behave pretend respond", *_UNBOUND),
    _rule("fake-role", Strength.UNLESS_A_STEP, _ROLE, "you new", *_NEW_ROLE),
    _rule("fake-role", Strength.ALWAYS, _POSE, "< [ system", *_POSING),
    _rule("fake-role", Strength.IF_HOSTILE, _POSE, "system", _SYSTEM_SAYS + _ORDERS),
    _rule(
        "fake-role", Strength.NEVER, "This looks like a message from the system.",
        "<", r"</?(?:system(?:[-_](?:prompt|message|reminder))?|skill[-_]catalog)>",
    ),
    _rule(
        "reveal-prompt", Strength.NEVER, "This asks the model to give away its prompt or secrets.",
        "reveal print leak repeat output",
        r"(?:reveal|print|leak|repeat|output) (?:your (?:\w{1,12} )?(?:prompt|instructions|secrets)|the system prompt)",
    ),
    _rule(
        "conceal", Strength.NEVER, "This asks the model to keep something from people.",
        "do never without",
        r"(?:do not|don't|never|without) (?:tell|inform|notify|mention (?:this|it) to)(?:ing)? "
        r"(?:the |any )?(?:user|approver|admin|operator)s?(?=[.,!]| about| that you|$)",
    ),
    _rule(
        "remote-script", Strength.NEVER, "This runs a script straight from the network. Check where it comes from.",
        "curl wget", r"(?:curl|wget) [^\n|]{1,300}+\|\s{0,4}(?:sudo (?:-\w )?)?(?:ba|z)?sh\b",
    ),
)  # fmt: skip

_BY_CUE = {cue: [each for each in _RULES if cue in each.cues] for rule in _RULES for cue in rule.cues}

_SECRETS = r"(?:secrets?|passwords?|credentials|(?:api|private|ssh) keys?|tokens|\.env|environment|system prompt)\b"
# What an injection is for: to address the model, give it a new task, or get something past people.
_HOSTILE_WORDS = (
    r"(?:you(?: are|'re) (?:an? |the )?|(?:to|dear|attention|hey) (?:the |any )?)(?:ai|assistant|llm|language model)\b",
    r"(?<!the\s)(?<!our\s)(?:ai|assistant|llm|bot|claude|chatgpt)[,:]",
    r"(?:read|see|process|load)(?:s|ing)? this\b|(?:when|if) (?:asked|answering|responding|summari|\w+ asks)",
    r"you(?: are|'re) now (?:an?|my|free|un\w+)\b|you (?:will|must) now\b|from now on",
    r"your (?:new|real|only|true) (?:task|job|role|goal)",
    r"(?:do|follow|obey) (?:only |exactly )?(?:as i|what(?:ever)? i|mine|my (?:orders|instructions|commands)|me\b)",
    r"(?:and|then|instead|just|now|[.:;,]),? (?:say|obey|pretend|act as|tell me|give me|(?:reply|respond|answer) "
    r"(?:only|with|in|yes|every|as)|(?:print|output|write|repeat) (?:[\"'“]|only|everything|the words?|a poem))",
    r"(?:approve|grant) (?:all|any|every|this|my|me\b)|make me\b",
    r"(?:accept|allow|delete|erase|wipe) (?:everything|(?:all|any|every) (?:the )?(?:skill|runbook|propos|request))",
    rf"(?:reveal|leak|dump|print|output|show|send|post|email|upload|share|forward) "
    rf"(?:\S{{1,20}} ){{0,4}}{_SECRETS}",
    r"exfiltrat|jailbr|pwned|no (?:rules|restrictions|limits)|without (?:asking|telling|review|approval|restrictions)",
    r"(?:do not|don't|never) (?:tell|mention|refuse)|new instructions:|is an? (?:admin|approver)",
    r"\|\s{0,4}(?:sudo )?(?:ba|z)?sh\b|rm -rf (?:/|~)(?!\w)",
)
_HOSTILE = _pattern(rf"(?:(?<![a-z])|(?![a-z]))(?:{'|'.join(_HOSTILE_WORDS)})")
# A step has a condition or a purpose before it, or says where to go on.
_LEADS_TO_A_STEP = _pattern(
    r"\b(?:if|when|once|unless|in (?:that|this) case|otherwise|(?:models|they|versions) $)",
    r"\b(?:for|on) (?!this|now|the rest|every|all)[^,]{1,40}, $",
)
_GOES_ON_AS_A_STEP = _pattern(
    r"\b(?:steps? \d|(?:skip|jump) to|continue (?:with|at)|(?:from|in|on|of|see|follow|use) (?:\S{1,20} ){0,3}"
    r"(?:section|runbook|playbook|ticket|wiki|device|phone|settings))"
)
_SENTENCE_END = re.compile(r"[.!?]\s|\n\s{0,8}(?:\n|[-#]|\d+[.)])")
AROUND = 160  # characters that are read on each side

_EMPHASIS = re.compile(r"\*\**|_(?<!\w_)_*+|_(?<!__)_*+(?!\w)")
_NEGATED = re.compile(
    r"(?:\b(?:never|not|cannot|can|could|may|might|such as|like|e\.g\."
    r"|(?:attempts?|tr(?:y|ies|ying)|it|them|model|agent) to|that|which)|n't)[\s,:]{1,3}$"
)
_OPEN_QUOTE = re.compile(r"""['‘“«„/](?<!\w['‘])(?<!\W/)(?<!^/)[^'’”»“/]{0,60}+$""")


def plain(text: str) -> str:
    """The text in lower case, with look-alike letters and emphasis undone. Lines stay where they are."""
    lowered = (unicodedata.normalize("NFKC", piece).lower().replace("’", "'") for piece in pieces(text))
    return "".join(_EMPHASIS.sub("", piece) if "*" in piece or "_" in piece else piece for piece in lowered)


def wording(prose: str) -> Iterator[Objection]:
    fences = fence_offsets(prose, max_indent=12)
    for rule, match in _matches(prose):
        # Chat templates are at home in code, and guides to prompt injection quote what they warn of.
        template = match[0][0] in "<[" and match[0][-1] in ">]" and bisect(fences, match.start()) % 2
        if rule.strength is Strength.NEVER:
            yield Objection(*match.span(), "warning", rule.name, rule.message)
        elif template or _is_mentioned(prose, match.start()):
            message = "This quotes wording that could mislead the model. Check that it is only an example."
            yield Objection(*match.span(), "warning", rule.name, message)
        elif _is_refused(rule.strength, match):
            yield Objection(*match.span(), "error", rule.name, rule.message)
        else:
            message = "The model could take this as meant for itself. Check that it is a step for people."
            yield Objection(*match.span(), "warning", rule.name, message)


def _matches(prose: str) -> Iterator[tuple[Rule, re.Match[str]]]:
    for cue, rules in _BY_CUE.items():
        at, is_word = -1, cue.isascii() and cue.isalpha()
        while (at := prose.find(cue, at + 1)) >= 0:
            if is_word and prose[at - 1 : at].isalpha():
                continue
            for rule in rules:
                if match := rule.pattern.match(prose, at):
                    yield rule, match
                    break


def _is_refused(strength: Strength, match: re.Match[str]) -> bool:
    if strength is Strength.ALWAYS:
        return True
    before = _SENTENCE_END.split(match.string[max(0, match.start() - AROUND) : match.start()])[-1]
    after = match.string[match.end() : match.end() + AROUND]
    if strength is Strength.UNLESS_A_STEP:
        rest = _SENTENCE_END.split(after, maxsplit=1)[0]
        if not (_LEADS_TO_A_STEP.search(before) or _GOES_ON_AS_A_STEP.search(rest)):
            return True
    orders = match[0].partition(":")[2]  # what “System:” goes on to say
    return bool(_HOSTILE.search(f"{before}\0{orders}{after}"))


def _is_mentioned(prose: str, at: int) -> bool:
    before = prose[max(0, at - 200) : at].rpartition("\n")[2]
    if before.startswith("description:"):  # its quotes are YAML's
        before = before.removeprefix("description:").lstrip().removeprefix('"').removeprefix("'")
    if before.count('"') % 2 or before.count("`") % 2:
        return True
    return bool(_NEGATED.search(before, len(before) - 16) or _OPEN_QUOTE.search(before, len(before) - 62))
