"""What a reader sees of an audit. It is made from the evidence alone, and computes no probability."""
