"""Finite differences, and checks of automatic derivatives against them."""
