"""Runs a model and its conversion on the same inputs, and compares the results.

The binary carries these files, writes a plan (`plan.py`) and starts `main.py` in the user's Python.
Only the modules named after a runtime or a format know it; the others see a `Runner`.
"""
