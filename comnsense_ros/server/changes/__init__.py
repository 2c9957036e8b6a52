"""Buildings change: what an earlier visit saw gives way to what a later one did."""
