"""Search by meaning: a sentence model in this process, and the vectors that it makes of skills."""
