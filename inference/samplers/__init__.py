"""What all samplers share: their protocol, the moves between sweeps, and unseen documents."""
