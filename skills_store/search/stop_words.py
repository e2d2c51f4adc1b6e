"""The words that say nothing about a subject, and are left out of every text."""

_STOP_WORDS = {
    "English": """
        about after again all also am an and any anybody anyone anything are aren as at be because been before being
        both but by can cannot could couldn did didn do does doesn doing don each either else even ever for from get
        gets getting got had has hasn have haven having he hello help her here hers hey hi him his how if in into is
        isn it its itself just let ll may me might more most much must my myself no nor not of ok okay on or other
        our ours ourselves please pls re really shall she should shouldn so some somebody someone something such than
        thank thanks that the their theirs them then there these they thing things this those thx to too us ve very
        via was wasn we were weren what when where whether which while who whom whose why will with won would wouldn
        yes yet you your yours
    """,
    "German": """
        aber auch auf aus bei bitte das dass dem den der des ein eine einem einen einer eines fur ich ist kann mit
        nach nicht oder sich sie sind und von wenn wie wir wird zu zum zur
    """,
    "French": "au aux avec ce cette dans de du elle en est et il je la le les ne nous ou pas pour que qui sur un une",
    "Spanish, Portuguese, Italian": "che como con da del della di el em es esta las los nao para per por se um uma una",
    "Dutch": "dat een het hoe ik niet op van voor",
    "Russian": "где для до если за из или как мне мы на не но от по при так то что это",
    "Chinese": "的 了 是 吗 怎么 如何 什么 我们 一个 可以 这个 请问 一下",
}
STOP_WORDS = frozenset(word for words in _STOP_WORDS.values() for word in words.split())
