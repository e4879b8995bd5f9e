"""What each command does: a module with ``run(args)``, imported only when it is chosen."""
