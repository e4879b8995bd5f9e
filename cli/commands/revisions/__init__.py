"""The commands that revise a saved fit, and the one that suggests what to merge."""
