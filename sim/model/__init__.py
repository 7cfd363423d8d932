"""What the LC-3 is, and the contracts between engines and their callers."""
