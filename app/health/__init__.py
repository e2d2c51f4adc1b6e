"""What a library needs: reviews, fixes, merges, and the runbooks that are missing."""
