"""The CME's work on a store: admitting readings, and rerunning whatever they touch."""
