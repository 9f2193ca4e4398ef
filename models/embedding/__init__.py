"""The sentence encoder behind themes and categories."""
