"""What every rule and coin shares: the table being judged, the settings, and Bayes' rule."""
