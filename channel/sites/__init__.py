"""Many sites: canisters, the summaries that preaggregators send, and the links they cross."""
