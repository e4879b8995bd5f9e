"""What each command accepts. Nothing here imports the library, so that --help answers at once."""
