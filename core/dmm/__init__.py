"""DMM: a network that chooses among the ways that the search finds likely."""
