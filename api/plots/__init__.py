"""Pictures of fits, audits and checks, in matplotlib."""
