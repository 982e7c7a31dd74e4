"""What works on whole MJX models and states: constants, edits and randomisation."""
