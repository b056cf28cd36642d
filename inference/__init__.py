"""The engines: MAP, EM, Laplace and NUTS, with their diagnostics."""
