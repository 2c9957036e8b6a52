Motion motion
InferredRule[] rules
