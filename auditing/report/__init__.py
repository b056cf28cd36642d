"""What a reader sees of an audit. It is made from the assessment alone, and computes no probability."""
