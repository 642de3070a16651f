"""Running and watching the components."""
