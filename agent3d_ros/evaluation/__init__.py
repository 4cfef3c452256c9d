"""Metrics, data sets and benchmarks."""
