"""Pins, the Report page, and opening what was saved."""
