"""Running the stages' work on Dask workers that share the home's file system."""
