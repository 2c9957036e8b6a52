"""Helpers of a device's nodes: its inputs and its uplink."""
