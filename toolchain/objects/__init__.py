"""Images, and the object and symbol files that hold them."""
