# The most probable rule for a footprint, in the device's frame.
Rule rule
float64 probability
ReferenceLine line
float64[2] span  # m; the footprint's ends, as distances along the line
