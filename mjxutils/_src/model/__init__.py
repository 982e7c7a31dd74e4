"""A model's names, addresses and kinematic tree, and checked access to its fields and `Data`."""
