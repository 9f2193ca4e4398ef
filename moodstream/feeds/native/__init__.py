"""The records of Bluesky, Mastodon and X, as the fields of plain posts."""
