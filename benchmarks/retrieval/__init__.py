"""How often the right skill is given, and what search costs, with the search model and without.

python -m benchmarks.retrieval CORPUS [--model ID] [--only PART] [--misses] [--fit]

CORPUS has skills/, runbooks/ and retrieval/. The messages and small libraries in data/ were written and labelled by a
model.
"""
