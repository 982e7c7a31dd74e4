"""The `mjxutils` command."""
