"""One reader for each format. A new file here that defines `READER` is a new format."""
