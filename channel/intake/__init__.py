"""Raw files on their way in: finding them, reading them, and setting aside what cannot load."""
