"""Notebook parameters, claims, the build, and the pages' scripts."""
