"""How often the right skill is given, and what search costs, with the search model and without.

python -m benchmarks.retrieval CORPUS [--model ID] [--only PART] [--misses] [--fit]

CORPUS has skills/, runbooks/ and retrieval/. The messages and small libraries in data/ were written and labelled by a
model.

Among the corpus's requests are prompts by Corey Haines, from coreyhaines31/marketingskills (MIT). The weights were
fitted to the sets in `quality.FITTED_TO`, but every set was in view while the signals and thresholds were chosen, so
expect a few points less on other messages.
"""
