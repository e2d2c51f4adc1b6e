"""Whether a reply that does not mention the bot is meant for it. The rules know English, and thanks in a few more."""

import re
from collections.abc import Iterable

_LONGEST = 400  # characters; no one thanks at such length
_EMOJI = re.compile(r":[a-z0-9_+'-]{1,50}:")
_CLAUSE_END = re.compile(r"[,.;!…\n]+|\s[-–—]+\s")
_FILLER = (
    r"oh|ah|hm+|well|so|and|very|much|a lot|a ton|a bunch|a million|again|all|everyone|folks|team|mate|man|bot"
    r"|skillbook|now|then|though|too|really|super|just|already"
    r"|for (?:that|this|(?:the|your|all the) \w+(?: \w+)?|helping|checking)"
)
_PLEASANTRY = (
    r"(?:many )?thanks|thank (?:you|u)|thx|thanx|tnx|ty|tysm|tyvm|ta|cheers|(?:much )?appreciated"
    r"|appreciate (?:it|that)|danke(?: schön)?|vielen dank|merci(?: beaucoup)?|(?:muchas )?gracias|obrigad[oa]|grazie"
    r"|bedankt|спасибо|谢谢|ありがとう\w*"
    r"|ack|acked|acknowledged|noted|(?:i'?m |we'?re )?(?:on it|on my way|omw|taking (?:a look|this|it)"
    r"|(?:looking|checking|investigating|digging|trying|doing|working)(?: into| in| at| on)?(?: it| this| that)?)"
    r"|(?:i'?ll|i will|we'?ll|will|let me) (?:look|check|try|take a look|have a look|take|handle|investigate)"
    r"(?: into| at)?(?: it| this| that)?|lol|lmao|(?:ha){2,}|brb|afk|one sec|np|no (?:problem|worries)|nvm|never ?mind"
    r"|(?:that|this|it) (?:worked|works|helped|helps|did it|did the trick|(?:fixed|solved) it)|makes sense|good to know"
    r"|you'?re (?:a|the) \w+|life ?saver|good (?:bot|catch|job|night|morning)|nice (?:one|work)|well done"
    r"|figured it out|that'?s all(?: [iw]e? need(?:ed)?)?|(?:i )?didn'?t know(?: that)?|not urgent|no rush"
)
_ASSENT = (
    r"ok|okay|kk?|yes|yep|yeah|yup|sure|right|alright|got it|gotcha|understood|roger(?: that)?|copy(?: that)?|will do"
    r"|great|perfect|cool|nice|awesome|excellent|brilliant|sweet|sounds good|looks good|lgtm|all (?:good|set|clear)"
    r"|fixed|resolved|solved|sorted"
)
_KNOWN = re.compile(rf"(?:(?:{_PLEASANTRY}|{_ASSENT}|{_FILLER}) ){{1,12}}")
_HAS_PLEASANTRY = re.compile(rf"\b(?:{_PLEASANTRY})\b")
_HAS_ASSENT = re.compile(rf"\b(?:{_ASSENT})\b")
# Unlike an order, a report starts with its subject, or with a verb in -ing or -ed.
_REPORT = re.compile(
    r"(?:i|we|it|that|this|they|he|she|all|every\w+|will|exactly|\w+(?:ing|ed|'s))\b|.* (?:is|are|looks) "
)
_CALLED = re.compile(r"(?:(?:hey|hi|thanks|ok),? )?(\w+)(?:[,:]| (?:can|could|please|did|are|do)\b)")
_MENTION = r"@[\w.-]+"
_TO_A_COLLEAGUE = re.compile(
    rf"^\W*?(?:(?:hey|hi|yo|ok|thanks|thank you|fyi|cc|ping)\W{{1,3}})?{_MENTION}"
    rf"|\b(?:cc|fyi|ping|over to)\W{{1,3}}{_MENTION}"
    rf"|(?:[,.?!^]|\byou\b.*(?<! to)(?<! for)(?<! with)(?<! page)(?<! ask)(?<! tell)(?<! add)"
    rf"(?<! is)(?<! be)(?<! as)(?<! by)(?<! of)(?<! and)(?<! from)(?<! mention)) {_MENTION}\W*$"
    rf"|[,.?!] {_MENTION}\W{{1,3}}(?:can|could|would|will|are|do|did|please)\b"
    r"|^(?:(?:can|could|did|does|has|is) (?:any|some)|any)(?:one|body)\b",
    re.IGNORECASE,
)
_BY_NAME = re.compile(
    r"(?:(?i:hey|hi) )?([A-Z][a-z]+)"
    r"(?:[,:]? (?:can|could|would|will|are|do|did|have) you|, please \w+|, .*\byou(?:rs?)?)\b"
)
_NOT_A_NAME = re.compile(
    rf"{_PLEASANTRY}|{_ASSENT}|{_FILLER}|wh\w+|how|but|also|next|hey|hi|hello|no|nope|wait|sorry|please|first|good|fine"
    r"|ugh|argh|damn|oops|wow|yikes|odd|weird|strange|instead|otherwise|meanwhile|anyway|btw|maybe|wrong|done|\w+(?:ing|ally|ed)"
)
_ASKS = re.compile(
    r"[?？¿]|(?:^|[,.;:!] |\b(?:and|so|but|ok|now) )(?:how|what|whats|why|where|when|which|show|tell|explain|give"
    r"|(?:can|could|should|do|does|did|is|are|will) (?:i|we|you|there)|(?:does|should|can|is) (?:it|that|this)"
    r"|any (?:idea|advice|tips)|next\W*$)\b"
    r"|\b(?:please|pls|help|need|not sure|what now|what next)\b|^(?:the )?\w* ?step\b"
)
_TROUBLE = re.compile(
    r"n't\b|\b(?:but|still|not|cannot|cant|wont|didnt|doesnt|keeps|fail(?:s|ed|ing)?|denied|refused|stuck|worse|same"
    r"|wrong|broke|broken|no (?:luck|change|such|effect)|(?:an|this|that|gives|got|throws) error|tim(?:es|ed) out"
    r"|says|returns|i get)\b"
)
_STATUS = re.compile(r"(?:(?:ok|just|now),? )*(?:(?:i|we)(?:'ll|'ve| will)|will|\w+ed|(?!gett|see|hav|hitt)\w+ing) ")


def is_chatter(text: str, colleagues: Iterable[str] = (), *, after_question: bool) -> bool:
    """Whether a reply needs nothing from the bot. `colleagues` names the other people in the thread."""
    return _is_for_a_colleague(text) or _calls(text, colleagues) or is_pleasantry(text, after_question=after_question)


def is_pleasantry(text: str, *, after_question: bool = False) -> bool:
    """Whether it is thanks or an ack, perhaps with a report. After a question of the bot's, "ok" is an answer."""
    if len(text) > _LONGEST or "?" in text:
        return False
    clauses = [" ".join(re.findall(r"[\w']+", each)) for each in _CLAUSE_END.split(_plain(text))]
    others = [each for each in clauses if each and not _KNOWN.fullmatch(f"{each} ")]
    known = " . ".join(each for each in clauses if each not in others)
    pleasant = _HAS_PLEASANTRY.search(known) is not None
    if any(map(seeks_help, others)) or (after_question and (others or not pleasant or _HAS_ASSENT.search(known))):
        return False
    return not others or (pleasant and all(map(_REPORT.match, others)))


def seeks_help(text: str) -> bool:
    """Whether it asks something, or tells of trouble."""
    plain = _plain(text[:_LONGEST])
    return bool(_ASKS.search(plain) or _TROUBLE.search(plain))


def is_status(text: str) -> bool:
    """Whether it says what someone has done, is doing or will do."""
    return _STATUS.match(_plain(text[:_LONGEST])) is not None


def _calls(text: str, colleagues: Iterable[str]) -> bool:
    called = _CALLED.match(text[:_LONGEST].casefold())
    return called is not None and called[1] in {name.casefold().partition(" ")[0] for name in colleagues}


def _is_for_a_colleague(text: str) -> bool:
    if len(text) > _LONGEST:
        return bool(re.match(_MENTION, text))
    named = _BY_NAME.match(text)
    return bool(_TO_A_COLLEAGUE.search(text) or (named and not _NOT_A_NAME.fullmatch(named[1].lower())))


def _plain(text: str) -> str:
    return _EMOJI.sub(" ", text.lower().replace("’", "'")).replace("+1", "ok").strip()
