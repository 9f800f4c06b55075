"""Import what people already have. `formats` lists the readers, and `passes` runs them."""
