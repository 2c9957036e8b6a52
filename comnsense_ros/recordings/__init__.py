"""Bags, messages, clouds and phone exports as sensor events."""
