"""The judge: a regression more flexible than the user's, which decides what is wrong before that one is fitted."""
