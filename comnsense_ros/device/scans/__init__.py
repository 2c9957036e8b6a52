"""Frames become key frames, and key frames become scans."""
