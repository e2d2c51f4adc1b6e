"""One module for each kind of thing that the database keeps."""
