"""Runs and checks that start on a clock."""
