"""Trace segmentation, classification and footprints."""
