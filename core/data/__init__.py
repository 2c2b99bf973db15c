"""Imagery and labels, from files to the tiles that a strategy learns from."""
