"""Key points of a cloud, and the values that describe them."""
