"""Each process's part of a kernel. It sees only log-likelihoods, and hands weights back in their place."""
