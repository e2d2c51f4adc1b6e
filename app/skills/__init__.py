"""Reading skills, and the one way to change one: permits, policy, writer, ledger."""
