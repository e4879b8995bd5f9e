"""How well each topic of one language would go with each topic of all the rest."""
