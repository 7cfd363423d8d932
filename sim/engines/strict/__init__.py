"""`--strict`: stops at the bugs that otherwise pass by luck."""
