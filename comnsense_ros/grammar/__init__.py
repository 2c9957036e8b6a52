"""Bayesian inference, hypotheses, learning and building files."""
