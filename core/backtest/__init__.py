"""Backtesting: splits of history, model selection, conformal calibration and metrics."""
