"""Which topics the languages share, and how much crosses between them."""
