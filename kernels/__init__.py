"""Numerical building blocks of the models and their losses."""
