"""Documents in standard form, and the way there from the table that a file holds."""
