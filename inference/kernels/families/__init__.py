"""Each family's part of a kernel: its log-likelihoods on the way forward, and their slopes on the way back."""
