"""From any source to pieces with clean keys, numeric counts and a known layout."""
