"""A model's names, addresses and tree, and reading its parameters and its `Data`."""
