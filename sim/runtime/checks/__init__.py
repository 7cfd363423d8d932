"""Checks that stop a run at a mistake which the machine itself would pass over."""
