"""Keeps a scope and a branch of a git repository in step.

`round` fetches, and `inventory` pairs each skill with its file. For each pair `incoming` gathers the `sides`, gets the
`plan` and has `steps` apply it. Then `outgoing` plans the `commits` for Slack's changes, and pushes them.
`origin` speaks to the host. When that fails, `causes` finds why, and `trouble` says how to mend it.
"""
