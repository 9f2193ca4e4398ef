"""From a post's text to windows of tokens."""
