"""The table type of every result, its file formats, and how numbers are written."""
