"""A whole class: its download, its students, and the formats of Canvas and Gradescope."""
