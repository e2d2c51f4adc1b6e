"""What a message is about, and whether it is one that a runbook could answer. The rules know English."""

import re

from app.chat.chatter import is_pleasantry, is_status, seeks_help
from skills_store.search.words import stems, stems_in, words

_LOOKED_AT = 1000
_NOISE = re.compile(
    r"https?://\S+|[@#][A-Z0-9]{6,}\b|(?<!\w)@[\w.-]+|:[a-z0-9_+'-]{2,50}:|(?<=\w)['’](?:s|t|d|m|ll|re|ve)\b"
)
_EMPTY = """
    team folks guys everyone everybody all people mate man bot skillbook yo hiya morning afternoon evening night good
    great nice cool awesome perfect fine sure yep yeah yup nope lol haha hmm oh ah ugh oops sorry sup welcome bye cheers
    later today tonight tomorrow yesterday now right still already quick question ask wondering know idea thought think
    mean help need want like look see seen seeing notice try tell say said show give explain go going gone come make
    take use way step runbook playbook procedure process guide doc skill handle deal next last one two bit lot same
    here above anymore maybe probably actually really ack sec minute moment test testing ping pong alive awake around
    hear happen dont cant wont doesnt didnt isnt im ive whats hows keep up out back done work worked working supposed
"""
_SOCIAL = re.compile(
    r"\b(?:lunch|dinner|breakfast|coffee|beers?|drinks|pizza|donuts?|cake|snacks?|jokes?|poem|haiku|weather|weekend"
    r"|birthday|congrat\w+|kudos|welcome (?:to|aboard|back)|happy \w+day"
    r"|how (?:was|is|are) (?:you|your|the \w*day)|movie|football"
    r"|the game|wrong (?:channel|thread|window)|for the noise|ignore (?:me|that|this)|dm'?d|see (?:you|ya)|huddle"
    r"|stand-?up|you(?:'re| are) (?:a|an|the|so|great|awesome|useless)|love you|what time is it|brb|afk|ooo|wfh)\b"
    r"|^\W*(?:lol|lmao|(?:ha){2,})\b"
)
_TO_THE_BOT = re.compile(
    r"^\W*(?:\w+\W+){0,3}?(?:summari[sz]e|recap|tl;?dr|translate|rephrase|reword|proofread)\b"
    r"|\b(?:are|do|can|who|what) (?:are )?you(?:r)? (?:there|a |an |name|real|up\b|online|have\b|know\W*$|do\b)"
    r"|\b(?:which|what|list|how many)\b(?: \w+){0,2} (?:skills|runbooks)\b"
)
_ALL_CLEAR = re.compile(
    r"\b(?:all (?:good|clear|green)|back (?:up|to normal|online)|(?:healthy|fine|green|up|working) (?:again|now)"
    r"|(?:is|are|was|has been) (?:resolved|fixed|done|finished|complete)|false alarm|nothing blocking)\b"
)
_BROKEN = re.compile(
    r"\b(?:down|errors?|fail\w*|crash\w*|broken|expired?|stuck|slow|full|lag\w*|tim\w+ ?out|outage|blocked|locked"
    r"|missing|unreachable|reject\w*|declin\w*|bounc\w*|spik\w*|leak\w*|lost|high|[45](?:\d\d|xx)s?)\b"
)
_HOW = re.compile(r"\bhow (?:do|to|can|should)\b|\b(?:runbook|procedure|process|policy|steps) (?:for|to)\b")


def stems_of(text: str) -> frozenset[str]:
    return frozenset(stems_in(text))


_EMPTY_STEMS = stems_of(_EMPTY)


def topic_words(text: str) -> list[str]:
    """The words that say what a message is about, in order: no greetings, filler, mentions or addresses."""
    return [word for word in words(_NOISE.sub(" ", text[:_LOOKED_AT])) if not _EMPTY_STEMS.issuperset(stems(word))]


def topic_of(text: str) -> frozenset[str]:
    return stems_of(" ".join(topic_words(text))) - _EMPTY_STEMS


def wants_a_runbook(text: str) -> bool:
    """A question or a problem, and no greeting, joke, status update or request about the conversation itself."""
    plain, topics = text[:_LOOKED_AT].lower().replace("’", "'"), len(topic_of(text))
    if not topics or (_TO_THE_BOT.search(plain) and not _HOW.search(plain)):
        return False
    if _HOW.search(plain):
        return True
    if not seeks_help(text) and (_ALL_CLEAR.search(plain) or is_pleasantry(text)):
        return False
    if _BROKEN.search(plain):
        return True
    return not _SOCIAL.search(plain) and (seeks_help(text) or (topics > 1 and not is_status(text)))
