"""The configuration's model, its checks and its compiled form."""
