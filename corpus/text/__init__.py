"""From running text to one language's vocabulary."""
