"""Finding skills: by a question, by an alert, and by their likeness to each other."""
