"""Finite differences, and checking a derivative against them."""
