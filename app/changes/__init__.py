"""The one gate that every change passes, and the record that it keeps."""
