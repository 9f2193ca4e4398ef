"""Fetching a post's media, within the rules on addresses, paths and sizes."""
