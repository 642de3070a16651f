"""Pure array maths. Nothing here reads or writes a file."""
