"""Forecasts from a month to two years ahead: a level, damped growth and yearly seasons."""
