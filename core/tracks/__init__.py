"""Tracks: where each record puts its phone, which records to trust, and the trips they form."""
