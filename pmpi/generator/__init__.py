"""Writes the wrappers of each backend, and the symbols of the shim, from functions.ini."""
