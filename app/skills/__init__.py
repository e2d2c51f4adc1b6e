"""Reading skills, and the one way to change one: policy, writer, ledger."""
