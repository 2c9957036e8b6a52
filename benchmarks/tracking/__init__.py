"""Tracking on the device, and the checks before a plan is written."""
