"""What runs for a building: reports in, a plan out."""
