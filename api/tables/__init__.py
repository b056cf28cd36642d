"""The user's tables: reading files, encoding columns, and putting the user's names back on results."""
