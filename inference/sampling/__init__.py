"""NUTS and Laplace on any objective, and the diagnosis of their draws."""
