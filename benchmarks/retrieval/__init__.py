"""How often the right skill and section are given, and what search costs, with the search model and without.

python -m benchmarks.retrieval CORPUS HANDBOOKS [--model ID] [--only PART] [--misses] [--fit]

CORPUS has skills/, runbooks/ and retrieval/. HANDBOOKS has GitLab's runbooks and the Ministry of Justice's (both MIT),
with questions.jsonl and alerts.jsonl. The messages and small libraries in data/ were written and labelled by a model.

`replies`, `alerts` and `threads` ask a running bot. `lookup` calls its search, on more sets than it could ask.

Among the corpus's requests are prompts by Corey Haines, from coreyhaines31/marketingskills (MIT). The weights were
fitted to the sets in `quality.FITTED_TO`, but every set was in view while the signals and thresholds were chosen, so
expect a few points less on other messages.
"""
