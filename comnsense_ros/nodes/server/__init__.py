"""Helpers of the server's nodes."""
