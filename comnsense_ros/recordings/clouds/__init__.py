"""Registered clouds as recordings."""
