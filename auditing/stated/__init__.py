"""The rules that a user states: read from lines of text, enforced, and written back in the same form."""
