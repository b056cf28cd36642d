"""The summation hack as the coin flip's limit, claim by claim."""
