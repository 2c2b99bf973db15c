"""Metrics, scores and reports."""
