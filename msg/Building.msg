# The grammar and the reference lines round a trace, in the device's frame.
Rule[] rules
ReferenceLine[] reference_lines
