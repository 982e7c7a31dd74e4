"""Runs code that is written for one environment with the batch as the last axis of every array.

`batch_last.py` has the function to call. `interpreter.py` batches its program by `rules.py`.
"""
