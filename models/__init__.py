"""The model zoo and the blocks that its programs are made of."""
