"""What the index knows about language before it has read any skill."""

_STOP_WORDS = {
    "English": """
        about after again all also am an and any anybody anyone anything are aren as at be because been before being
        both but by can cannot could couldn did didn do does doesn doing don each either else even ever for from get
        gets getting got had has hasn have haven having he hello her here hers hey hi him his how if in into is isn it
        its itself just let ll may me might more most much must my myself no nor not of ok okay on or other our ours
        ourselves please pls re really shall she should shouldn so some somebody someone something such than thank
        thanks that the their theirs them then there these they thing things this those thx to too us ve very via was
        wasn we were weren what when where whether which while who whom whose why will with won would wouldn yes yet
        you your yours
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

# Chat is terse and names symptoms, where documents spell things out and name subjects. Each word finds its synonyms.
_SAME_SUBJECT = """
    k8s kube kubernetes; db database; pg psql postgres postgresql; mongo mongodb; tf terraform; es elasticsearch;
    prom prometheus; gh github; js javascript; ts typescript; py python; vm instance; lb balancer; mq queue;
    prod production; env environment; config configuration; repo repository; infra infrastructure; app application;
    docs documentation; spec specification; deps dependency; perf performance; mem ram memory; oom memory;
    cert certificate; ssl tls certificate; auth authentication login; creds credential password; perms permission;
    vuln cve vulnerability; 2fa mfa; sso saml; a11y accessibility; i18n translation localization; swagger openapi;
    pvc pv volume; hpa autoscaler autoscaling; dlq deadletter; rca postmortem retrospective; oncall pager;
    slow latency performance; lag delay behind; down outage unavailable unreachable; crash restart; stuck hang frozen;
    broken failure error; disk storage filesystem; host node server machine; revert rollback undo; restore recovery;
    ship release launch; bill spend cost; delete remove; reject deny block; hacked breach compromise; leak exposure;
    limit quota; chart graph plot visualization; csv spreadsheet dataset; picture photo image; mail email;
    salary pay compensation; hire recruit candidate; vacation holiday pto; customer client; cancel churn
"""
SAME_SUBJECT = tuple(tuple(group.split()) for group in _SAME_SUBJECT.split(";"))

# These help to rank, but a skill that shares no other word with a question is not its answer.
SMALL_TALK = """
    afternoon ask back bad best check come cool day evening find fix give go good great happy help idea issue know
    like lol look make morning need new nice night now one people problem question right say see still sure take team
    tell think time today tomorrow tonight try up use want way week well work worked wrong year yesterday
"""
